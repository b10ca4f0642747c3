"""Conversion of a 256³ field to textures, by the clock on the wall, and their quality"""

import os
import time

import fieldpack as fp
import numpy as np

from .support import VOLUMES, field, heading, race, row, tiled


def run() -> None:
    scalar = tiled("turb_vorticity_f32", (256, 256, 256))
    vector = np.stack([tiled(name, (32, 256, 256)) for name in VOLUMES[:3]], axis=-1)
    heading("Format", "One thread, MB/s", f"{os.cpu_count()} threads, MB/s", "PSNR, dB")
    formats = dict.fromkeys(["f32", "f16", "u16", "u8", "bc4", "bc4-signed"], scalar)
    for name, values in (
        formats | dict.fromkeys(["bc1", "bc6h", "bc6h-signed", "bc7"], vector)
    ).items():

        def convert(
            threads: int | None = None, name: str = name, values: np.ndarray = values
        ) -> fp.Texture:
            return fp.texture(values, name, threads=threads)

        times = race(lambda: convert(1), convert, rounds=2, clock=time.perf_counter)
        row(name, *(values.nbytes / 1e6 / own for own in times), convert().psnr)

    ratios = [fp.texture(field(name), "bc4").psnr for name in VOLUMES]
    heading("BC4 volumes of the eight fields", "Mean", "Least")
    row("PSNR, dB", float(np.mean(ratios)), min(ratios))
