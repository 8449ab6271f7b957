import random

import pytest
from PIL import Image, ImageCms

from chat.photos import limits
from chat.photos.converting import convert
from chat.refusals import Refusal
from tests.photos.pictures import SECRET, SVG, from_a_phone, is_near, opened, plain, png_claiming, saved

KINDS = ["JPEG", "MPO", "HEIF", "AVIF", "PNG", "WEBP"]


def noise(size):
    return Image.frombytes("RGB", size, random.Random(1).randbytes(size[0] * size[1] * 3))


def colour_of(data):
    return opened(convert(data).jpeg).getpixel((0, 0))


def refusal_of(data):
    with pytest.raises(Refusal) as raised:
        convert(data)
    return raised.value.code


@pytest.mark.parametrize("kind", KINDS)
def test_a_photo_is_turned_upright_and_keeps_no_metadata(kind):
    original = from_a_phone(kind)
    assert SECRET.encode() in original
    jpeg = convert(original).jpeg
    photo = opened(jpeg)
    assert (photo.format, photo.size) == ("JPEG", (300, 400))
    assert is_near(photo.getpixel((150, 50)), (255, 0, 0))
    assert is_near(photo.getpixel((150, 350)), (0, 0, 255))
    assert [marker for marker, _ in photo.applist] == ["APP0"]
    assert SECRET.encode() not in jpeg


@pytest.mark.parametrize("size", [(4032, 3024), (8160, 6120), (1170, 9000), (20_000, 1)])
def test_a_large_picture_is_scaled_within_the_limits_and_keeps_its_shape(size):
    photo = convert(saved(Image.new("L", size)))
    assert max(photo.width, photo.height) in range(1200, limits.MAX_SIDE + 1)
    assert photo.width * photo.height <= limits.MAX_PIXELS
    assert photo.height == pytest.approx(photo.width * size[1] / size[0], abs=8)


def test_the_busiest_picture_stays_within_the_size_that_requests_are_planned_for():
    assert len(convert(saved(noise((1200, 950)), "PNG", compress_level=0)).jpeg) <= limits.MAX_JPEG_BYTES


@pytest.mark.parametrize(
    ("image", "kind", "options", "colour"),
    [
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "PNG", {}, (255, 255, 255)),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 128)), "WEBP", {}, (127, 127, 127)),
        (Image.new("LA", (8, 8), (0, 0)), "PNG", {}, (255, 255, 255)),
        (Image.new("P", (8, 8)), "GIF", {"transparency": 0}, (255, 255, 255)),
        (Image.new("RGB", (8, 8)), "PNG", {"transparency": (0, 0, 0)}, (255, 255, 255)),
        (Image.new("1", (8, 8)), "PNG", {}, (0, 0, 0)),
        (Image.new("I;16", (8, 8), 32768), "PNG", {}, (127, 127, 127)),
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", {}, (255, 0, 0)),
        (Image.new("RGB", (8, 8), "red"), "JPEG", {"icc_profile": b"broken"}, (255, 0, 0)),
        (Image.new("RGB", (8, 8), "red"), "JPEG", {"exif": b"Exif\0\0broken"}, (255, 0, 0)),
        (Image.new("RGB", (8, 8), "red"), "PNG", {"exif": b"Exif\0\0broken"}, (255, 0, 0)),
    ],
)
def test_a_picture_looks_as_it_would_on_a_white_page(image, kind, options, colour):
    assert is_near(colour_of(saved(image, kind, **options)), colour)


@pytest.mark.parametrize("kind", ["JPEG", "HEIF", "PNG"])
def test_colours_are_converted_from_the_embedded_profile(kind):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_is_blue = srgb.replace(b"rXYZ", b"swap").replace(b"bXYZ", b"rXYZ").replace(b"swap", b"bXYZ")
    data = saved(Image.new("RGB", (64, 64), "red"), kind, icc_profile=red_is_blue)
    assert is_near(colour_of(data), (0, 0, 255))


def test_the_video_after_a_motion_photo_is_dropped():
    assert convert(plain() + random.Random(1).randbytes(8_000_000)) == convert(plain())


@pytest.mark.parametrize("data", [b"", b"%PDF-1.7", SVG, saved(Image.new("L", (8, 8)), "TIFF")], ids=len)
def test_other_files_are_refused(data):
    assert refusal_of(data) == "not_a_photo"


@pytest.mark.parametrize("kind", ["JPEG", "HEIF", "AVIF", "PNG", "WEBP", "GIF"])
def test_half_a_file_is_refused(kind):
    data = saved(noise((128, 128)), kind)
    assert refusal_of(data[: len(data) // 2]) in ("photo_damaged", "not_a_photo")


@pytest.mark.parametrize("size", [(5001, 5000), (50_000, 50_000), (1, 20_000_000)])
def test_too_many_pixels_are_refused_from_the_header(size):
    assert refusal_of(png_claiming(*size)) == "photo_too_large"


def test_a_jpeg_of_too_many_pixels_is_refused():
    assert refusal_of(saved(Image.new("L", (9000, 7300)))) == "photo_too_large"


def test_a_jpeg_of_endless_scans_is_refused():
    data = saved(Image.new("L", (64, 64)), progressive=True)
    last_scan = data[data.rindex(b"\xff\xda") : -2]
    assert refusal_of(data[:-2] + last_scan * 2000 + data[-2:]) == "photo_damaged"
