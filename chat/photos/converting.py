"""Makes a small, upright sRGB JPEG from the pixels of an upload. Nothing else of the file is kept."""

import io
import math
import struct
from contextlib import suppress
from dataclasses import dataclass

from django.utils.translation import gettext as _
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from chat.photos import limits
from chat.refusals import Refusal

register_heif_opener(depth_images=False, aux_images=False, decode_threads=2)

# Named, so that no upload reaches Pillow's rarely used decoders. JPEG includes MPO.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "HEIF")
# Each scan of a progressive JPEG is a pass over the whole picture. A camera writes about ten, and the
# video in a motion photo holds the marker by chance up to some hundred times.
MAX_SCANS = 1000
_SCAN_MARKER = b"\xff\xda"


@dataclass(frozen=True)
class Converted:
    jpeg: bytes
    width: int
    height: int


def convert(data: bytes) -> Converted:
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as original:
            _check_cost(original, data)
            profile = original.info.get("icc_profile")
            small = _shrink(original)
            orientation = _orientation(original)
        picture = _turn_upright(_on_white_in_srgb(small, profile), orientation)
    except Refusal:
        raise
    except Image.DecompressionBombError:
        raise limits.too_large() from None
    except UnidentifiedImageError:
        message = _("We cannot read this file as a photo. Please choose a JPEG, HEIC, PNG or WebP picture.")
        raise Refusal(415, "not_a_photo", message) from None
    except Exception as error:
        # The decoders report a broken file with exceptions of many types.
        raise _damaged() from error
    return Converted(_encode(picture), *picture.size)


def _damaged() -> Refusal:
    return Refusal(400, "photo_damaged", _("This photo is damaged or incomplete. Please choose another."))


def _check_cost(image: Image.Image, data: bytes) -> None:
    """Only the header has been read so far."""
    from_camera = image.format in ("JPEG", "MPO", "HEIF")
    pixels = limits.MAX_FILE_PIXELS if from_camera else limits.MAX_SCREENSHOT_PIXELS
    if image.width * image.height > pixels or max(image.size) > limits.MAX_FILE_SIDE:
        raise limits.too_large(pixels)
    if image.format in ("JPEG", "MPO") and data.count(_SCAN_MARKER) > MAX_SCANS:
        raise _damaged()


def _shrink(image: Image.Image) -> Image.Image:
    width, height = image.size
    scale = min(1, limits.MAX_SIDE / max(width, height), math.sqrt(limits.MAX_PIXELS / (width * height)))
    size = max(1, int(width * scale)), max(1, int(height * scale))
    # A JPEG is then decoded at as little as an eighth of its width.
    image.draft(None, size)
    if image.mode == "I;16":
        # convert() alone would clip the 16 bits to white.
        image = image.point(lambda value: value / 257).convert("L")
    elif image.mode not in ("RGB", "RGBA", "L", "LA", "CMYK") or "transparency" in image.info:
        image = image.convert("RGBA")
    return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)


def _on_white_in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    alpha = image.getchannel("A") if "A" in image.mode else None
    colours = image.convert(image.mode.removesuffix("A"))
    if profile:
        # Like a browser, show a picture with a broken profile as it is.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            colours = (
                ImageCms.profileToProfile(colours, io.BytesIO(profile), srgb, outputMode="RGB") or colours
            )
    # A new image has no metadata that Pillow could carry into the file.
    canvas = Image.new("RGB", image.size, "white")
    canvas.paste(colours, mask=alpha)
    return canvas


def _orientation(image: Image.Image) -> object:
    # Broken metadata does not spoil the picture.
    with suppress(SyntaxError, ValueError, struct.error):
        return image.getexif().get(ExifTags.Base.Orientation)
    return None


def _turn_upright(image: Image.Image, orientation: object) -> Image.Image:
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(image)


def _encode(image: Image.Image) -> bytes:
    for quality in (85, 70, 50, 30, 10):
        file = io.BytesIO()
        image.save(file, "JPEG", quality=quality)
        if file.tell() <= limits.MAX_JPEG_BYTES:
            return file.getvalue()
    raise limits.too_large()
