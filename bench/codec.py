"""The codec beside libzfp, zfp-rs and IPP, on each instruction set, and through Python"""

import os
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import fieldpack as fp
import numpy as np

from .support import DATA, ROOT, heading, race, row, tiled


def ipp_options() -> list[str]:
    """Its libraries load each other by a longer name than the wheel gives them."""
    try:
        files, minor = metadata.files("ipp") or [], metadata.version("ipp").split(".")[1]
    except metadata.PackageNotFoundError:
        return []
    for file in (file for file in files if ".so." in file.name):
        for name in file.name, f"{file.name}.{minor}":
            Path(name).symlink_to(Path(file.locate()).resolve())
    return ["--ipp", str(min(Path.cwd().glob("libippdc.so.*")))]


def rust(*arguments: str, simd: str | None = None, capture: bool = False) -> str:
    settings = {"CFLAGS": "-O3 -march=native", "LD_LIBRARY_PATH": os.getcwd()}
    command = ["cargo", "run", "-q", "--release", "-p", "fieldpack-bench", "--", DATA / "fields"]
    environment = os.environ | settings | ({"FIELDPACK_SIMD": simd} if simd else {})
    print(flush=True)
    output = subprocess.PIPE if capture else None
    return subprocess.run(
        [*command, *arguments], cwd=ROOT, env=environment, check=True, text=True, stdout=output
    ).stdout


def through_python() -> None:
    values = tiled("turb_wmag_f32", (64, 64, 64))
    heading("64³ f32, MB/s", "Rust", "Python", "Python over Rust")
    for name, mode in ("rate 8", {"rate": 8}), ("1e-3", {"tolerance": 1e-3 * np.ptp(values)}):
        report = rust("64³", name, "--alone", "--rounds", "500", capture=True)
        speeds = next(line for line in report.splitlines() if "64³" in line).split()[-4:-1:2]
        stream = fp.zfp.compress_numpy(values, **mode)
        times = race(
            lambda mode=mode: fp.zfp.compress_numpy(values, **mode),
            lambda stream=stream: fp.zfp.decompress_numpy(stream),
            rounds=500,
            clock=time.perf_counter,
        )
        for verb, native, seconds in zip(
            ["encode", "decode"], map(float, speeds), times, strict=True
        ):
            speed = values.nbytes / 1e6 / seconds
            row(f"{name}, {verb}", native, speed, speed / native)


def import_times() -> None:
    code = "import time; a = time.perf_counter(); import numpy; b = time.perf_counter(); "
    code += "import fieldpack; print(b - a, time.perf_counter() - b)"
    runs = [subprocess.check_output([sys.executable, "-c", code]).split() for _ in range(10)]
    heading("import numpy, ms", "then import fieldpack, ms")
    row(*1e3 * np.array(runs, float).min(axis=0))


def run() -> None:
    rust(*ipp_options())
    if "avx512_vbmi2" in Path("/proc/cpuinfo").read_text():
        rust("3D", simd="avx2")
    rust("--rounds", "5", simd="portable")
    rust("--layouts")
    through_python()
    import_times()
