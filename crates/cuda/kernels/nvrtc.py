"""Compiles kernels.cu with NVRTC from PyPI.

It writes the PTX to the path that is given, and prints what the kernels use on an H100.
"""

import ctypes
import sys
from importlib import metadata
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
# PTX from NVRTC 12.1 for this architecture loads on Pascal and later, with drivers from 530 on.
OLDEST = "compute_60"


def compile_for(architecture: str, *options: str) -> tuple[bytes, str]:
    """The PTX and the log."""
    files = metadata.files("nvidia-cuda-nvrtc-cu12") or []
    # It loads its built-ins by name, which finds them if they are loaded already.
    *_, nvrtc = (
        ctypes.CDLL(str(file.locate())) for file in sorted(files, key=str) if ".so" in file.name
    )

    def strings(texts: list[bytes]) -> ctypes.Array[ctypes.c_char_p]:
        return (ctypes.c_char_p * len(texts))(*texts)

    def output(kind: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{kind}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value + 1)
        getattr(nvrtc, f"nvrtcGet{kind}")(program, buffer)
        return buffer.value

    program, parts = ctypes.c_void_p(), sorted(FOLDER.glob("*.cuh"))
    texts, names = [part.read_bytes() for part in parts], [part.name.encode() for part in parts]
    source = (FOLDER / "kernels.cu").read_bytes()
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), source, b"kernels.cu", len(parts), strings(texts), strings(names)
    )
    # Fused multiplies would round differently from the CPU.
    flags = [f"-arch={architecture}", "-std=c++17", "-fmad=false", *options]
    failed = nvrtc.nvrtcCompileProgram(program, len(flags), strings([*map(str.encode, flags)]))
    log = output("ProgramLog").decode()
    if failed:
        raise RuntimeError(log)
    return output("PTX"), log


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(compile_for(OLDEST)[0])
    print(compile_for("sm_90", "--ptxas-options=-v")[1])
