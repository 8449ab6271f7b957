"""Time and peak memory of converting large pictures, on Linux: python -m tests.photos.measure"""

import multiprocessing
import re
import time
from pathlib import Path

from PIL import Image

from chat.photos.converting import convert
from tests.photos.pictures import saved

CASES = [
    ("JPEG", "RGB", (4032, 3024), {}),
    ("JPEG", "RGB", (8160, 6120), {}),
    ("HEIF", "RGB", (4032, 3024), {"enc_params": {"preset": "ultrafast"}, "tile_size": 512}),
    ("HEIF", "RGB", (8064, 6048), {"enc_params": {"preset": "ultrafast"}, "tile_size": 512}),
    ("PNG", "RGBA", (1290, 2796), {"compress_level": 1}),
    ("WEBP", "RGB", (5000, 5000), {"method": 0}),
]


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def measure(data):
    before, started = peak_megabytes(), time.process_time()
    convert(data)
    return f"{time.process_time() - started:.2f} s of CPU, {peak_megabytes() - before} MB"


if __name__ == "__main__":
    for kind, mode, size, options in CASES:
        data = saved(Image.effect_noise((600, 450), 40).resize(size).convert(mode), kind, **options)
        with multiprocessing.get_context("spawn").Pool(1) as process:
            print(kind, size, f"{len(data) / 2**20:.1f} MB:", process.apply(measure, [data]), flush=True)
