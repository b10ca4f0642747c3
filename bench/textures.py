"""Conversion of a 256³ field to textures, by the clock on the wall, and their quality"""

import os
import time

import fieldpack as fp
import numpy as np

from .support import VOLUMES, field, heading, megabytes_per_second, race, row, tiled

SCALAR_FORMATS = ["f32", "f16", "u16", "u8", "bc4", "bc4-signed"]
VECTOR_FORMATS = ["bc1", "bc6h", "bc6h-signed", "bc7"]


def measure(values: np.ndarray, texture_format: str) -> None:
    """Prints the row of one format."""

    def convert(threads: int | None = None) -> fp.Texture:
        return fp.texture(values, texture_format, threads=threads)

    times = race(lambda: convert(threads=1), convert, rounds=2, clock=time.perf_counter)
    speeds = [megabytes_per_second(values, seconds) for seconds in times]
    row(texture_format, *speeds, convert().psnr)


def run() -> None:
    scalar = tiled("turb_vorticity_f32", (256, 256, 256))
    vector = np.stack([tiled(name, (32, 256, 256)) for name in VOLUMES[:3]], axis=-1)
    heading("Format", "One thread, MB/s", f"{os.cpu_count()} threads, MB/s", "PSNR, dB")
    for texture_format in SCALAR_FORMATS:
        measure(scalar, texture_format)
    for texture_format in VECTOR_FORMATS:
        measure(vector, texture_format)

    decibels = [fp.texture(field(name), "bc4").psnr for name in VOLUMES]
    heading("BC4 volumes of the eight fields", "Mean", "Least")
    row("PSNR, dB", float(np.mean(decibels)), min(decibels))
