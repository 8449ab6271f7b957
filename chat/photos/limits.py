"""How many photos and how large, and what a customer is told past that."""

from django.utils.translation import gettext as _

from chat.refusals import Refusal

MAX_FILE_BYTES = 30 * 1024 * 1024
# The file, and the form around it.
MAX_UPLOAD_BYTES = MAX_FILE_BYTES + 64 * 1024
MAX_FILE_PIXELS = 65_000_000
# For the formats that cameras do not write: decoding a WebP takes 16 bytes a pixel.
MAX_SCREENSHOT_PIXELS = 25_000_000
MAX_FILE_SIDE = 30_000

MAX_SIDE = 2000
MAX_PIXELS = 1_150_000
MAX_JPEG_BYTES = 600_000
# About what the API counts for MAX_PIXELS.
TOKENS = 1600

MAX_PER_MESSAGE = 5
MAX_UNSENT = 20
# At most 16 MB as base64: half of what the API takes in one request.
MAX_PER_REQUEST = 20


def too_large(pixels: int = MAX_FILE_PIXELS) -> Refusal:
    message = _("This photo is too large. The limit is %(megabytes)s MB and %(megapixels)s megapixels.")
    limits = {"megabytes": MAX_FILE_BYTES // 2**20, "megapixels": pixels // 10**6}
    return Refusal(413, "photo_too_large", message % limits)


def too_many() -> Refusal:
    message = _("Too many photos. The limit is %(limit)s in one message.")
    return Refusal(400, "too_many_photos", message % {"limit": MAX_PER_MESSAGE})
