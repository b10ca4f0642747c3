"""Compression ratios and speeds of each codec, at 1e-3 of the range, on one core"""

from dataclasses import dataclass
from pathlib import Path

import fieldpack as fp
import numpy as np
import zfpy

from .support import (
    DATA,
    VOLUMES,
    field,
    geometric_mean,
    heading,
    megabytes_per_second,
    one_core,
    race,
    row,
)

#: Each codec, and the side of its chunks.
SETTINGS = [("auto", 32), ("auto", 64), ("blosc", 64), ("pcodec", 64), ("smallest", 64)]
#: Smaller files are mostly metadata.
MIN_FILE_BYTES = 1e6


@dataclass(frozen=True)
class Measurement:
    """How a codec does on one field. Speeds are in MB/s."""

    ratio: float
    pack_speed: float
    read_speed: float


def measure(values: np.ndarray, **options: object) -> Measurement:
    def pack() -> fp.Packed:
        return fp.pack(values, "out.zarr", rel_range=1e-3, overwrite=True, threads=1, **options)

    ratio = pack().variables["data"].ratio
    pack_seconds, read_seconds = race(pack, lambda: fp.open("out.zarr")["data"].read(threads=1))
    return Measurement(
        ratio=ratio,
        pack_speed=megabytes_per_second(values, pack_seconds),
        read_speed=megabytes_per_second(values, read_seconds),
    )


def ratio_of_zfpy(values: np.ndarray) -> float:
    return values.nbytes / len(zfpy.compress_numpy(values, 1e-3 * np.ptp(values)))


def codecs() -> None:
    """Prints the geometric means over all volumes."""
    volumes = [field(name) for name in VOLUMES]
    zfpy_ratio = geometric_mean([ratio_of_zfpy(values) for values in volumes])
    heading("Codec", "Chunks", "Ratio", "Over zfpy's", "Pack, MB/s", "Read, MB/s")
    row("zfpy alone", "none", zfpy_ratio, 1, "", "")
    for codec, side in SETTINGS:
        results = [measure(values, codec=codec, chunks=[side] * 3) for values in volumes]
        ratio = geometric_mean([result.ratio for result in results])
        pack_speed = geometric_mean([result.pack_speed for result in results])
        read_speed = geometric_mean([result.read_speed for result in results])
        row(codec, f"{side}³", ratio, ratio / zfpy_ratio, pack_speed, read_speed)


def size_on_disk(store: str) -> int:
    return sum(path.stat().st_size for path in Path(store).rglob("*") if path.is_file())


def lossless_stores() -> None:
    heading("Lossless store of", "Ratio to the file")
    for path in sorted(DATA.glob("vlsv*/*.vlsv")):
        file_bytes = path.stat().st_size
        if file_bytes > MIN_FILE_BYTES:
            fp.pack(path, "out.zarr", overwrite=True)
            row(path.name, file_bytes / size_on_disk("out.zarr"))


def run() -> None:
    with one_core():
        codecs()
    lossless_stores()
