"""Compression ratios and speeds of each codec, at 1e-3 of the range, on one core"""

from pathlib import Path

import fieldpack as fp
import numpy as np
import zfpy

from .support import DATA, VOLUMES, field, geometric_mean, heading, one_core, race, row


def measure(values: np.ndarray, **options: object) -> tuple[float, float, float]:
    """The ratio, and the speeds of packing and reading in MB/s."""

    def pack() -> fp.Packed:
        return fp.pack(values, "out.zarr", rel_range=1e-3, overwrite=True, threads=1, **options)

    ratio = pack().variables["data"].ratio
    times = race(pack, lambda: fp.open("out.zarr")["data"].read(threads=1))
    return ratio, values.nbytes / 1e6 / times[0], values.nbytes / 1e6 / times[1]


def size_on_disk(store: str) -> int:
    return sum(path.stat().st_size for path in Path(store).rglob("*") if path.is_file())


def run() -> None:
    fields = [field(name) for name in VOLUMES]
    plain = [own.nbytes / len(zfpy.compress_numpy(own, 1e-3 * np.ptp(own))) for own in fields]
    heading("Codec", "Chunks", "Ratio", "Over zfpy's", "Pack, MB/s", "Read, MB/s")
    row("zfpy alone", "none", geometric_mean(plain), 1, "", "")
    with one_core():
        for codec, side in [("auto", 32)] + [
            (own, 64) for own in ("auto", "blosc", "pcodec", "smallest")
        ]:
            measured = [measure(own, codec=codec, chunks=[side] * 3) for own in fields]
            ratio, *speeds = map(geometric_mean, zip(*measured, strict=True))
            row(codec, f"{side}³", ratio, ratio / geometric_mean(plain), *speeds)

    heading("Lossless store of", "Ratio to the file")
    for path in sorted(DATA.glob("vlsv*/*.vlsv")):
        if path.stat().st_size > 1e6:
            fp.pack(path, "out.zarr", overwrite=True)
            row(path.name, path.stat().st_size / size_on_disk("out.zarr"))
