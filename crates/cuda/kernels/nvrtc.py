"""Compiles kernels.cu with NVRTC from PyPI.

It writes the PTX to the path that is given, and prints what the kernels use on an H100.
"""

import ctypes
import sys
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).resolve().parent
# PTX from NVRTC 12.1 for this architecture loads on Pascal and later, with drivers from 530 on.
OLDEST = "compute_60"
H100 = "sm_90"


class Compiled(NamedTuple):
    ptx: bytes
    log: str


def load_nvrtc() -> ctypes.CDLL:
    """NVRTC opens its built-ins by name, which finds them only if they are loaded already."""
    files = metadata.files("nvidia-cuda-nvrtc-cu12") or []
    # libnvrtc-builtins sorts before libnvrtc itself.
    libraries = sorted(str(file.locate()) for file in files if ".so" in file.name)
    for library in libraries[:-1]:
        ctypes.CDLL(library)
    return ctypes.CDLL(libraries[-1])


def c_strings(texts: list[bytes]) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * len(texts))(*texts)


def create_program(nvrtc: ctypes.CDLL) -> ctypes.c_void_p:
    headers = sorted(FOLDER.glob("*.cuh"))
    contents = c_strings([header.read_bytes() for header in headers])
    names = c_strings([header.name.encode() for header in headers])
    source = (FOLDER / "kernels.cu").read_bytes()
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), source, b"kernels.cu", len(headers), contents, names
    )
    return program


def read_output(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, kind: str) -> bytes:
    """`kind` is "PTX" or "ProgramLog"."""
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{kind}Size")(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value + 1)
    getattr(nvrtc, f"nvrtcGet{kind}")(program, buffer)
    return buffer.value


def compile_for(architecture: str, *options: str) -> Compiled:
    nvrtc = load_nvrtc()
    program = create_program(nvrtc)
    # Fused multiplies would round differently from the CPU.
    flags = [f"-arch={architecture}", "-std=c++17", "-fmad=false", *options]
    encoded_flags = c_strings([flag.encode() for flag in flags])
    status = nvrtc.nvrtcCompileProgram(program, len(flags), encoded_flags)
    log = read_output(nvrtc, program, "ProgramLog").decode()
    if status != 0:
        raise RuntimeError(log)
    return Compiled(ptx=read_output(nvrtc, program, "PTX"), log=log)


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(compile_for(OLDEST).ptx)
    print(compile_for(H100, "--ptxas-options=-v").log)
