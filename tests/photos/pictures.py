"""Files as phones and screenshot tools write them."""

import base64
import io
import struct
import zlib

from PIL import ExifTags, Image
from pillow_heif import register_heif_opener

from tests.support.requests import blocks

register_heif_opener()

SECRET = "Dana's kitchen"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><rect width="9" height="9"/></svg>'


def saved(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


def plain(colour="teal", size=(64, 48)):
    return saved(Image.new("RGB", size, colour))


def from_a_phone(kind="JPEG", size=(400, 300), **options):
    """Held upright: the red half, on the left in the file, belongs at the top. It says where it was taken."""
    image = Image.new("RGB", size, "blue")
    image.paste("red", (0, 0, size[0] // 2, size[1]))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.ImageDescription] = SECRET
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (52.0, 31.0, 12.0)
    if kind == "MPO":
        options.update(save_all=True, append_images=[Image.new("RGB", (40, 30))])
    return saved(image, kind, exif=exif.tobytes(), xmp=f"<x>{SECRET}</x>".encode(), comment=SECRET, **options)


def png_claiming(width, height):
    data = saved(Image.new("1", (8, 8)), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def is_near(pixel, colour):
    return all(abs(got - wanted) <= 8 for got, wanted in zip(pixel, colour, strict=True))


def images_sent(call):
    return [base64.b64decode(block["source"]["data"]) for block in blocks(call, "image")]


def upload(script, data=None):
    return script.http.post(
        "/api/photos/", files={"photo": ("IMG_0001.jpg", plain() if data is None else data)}
    )


def upload_ids(script, count=1):
    return [upload(script).json()["id"] for _ in range(count)]
