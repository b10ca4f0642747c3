"""The kernels and the host code, against a stand-in driver that runs the committed PTX.

The driver must be there before a process starts, so gpu/on_stand_in.py runs in one of its own.
"""

import os
import re
import sys
from ctypes.util import find_library
from importlib import metadata
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
from support import EXAMPLE, ROOT, build, built, refusal, run, wave

pytestmark = pytest.mark.xdist_group("install")
KERNELS = ROOT / "crates/cuda/kernels"
SMALL = "--cases", 8, "--large", 8, "--side", 32


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    """The environment in which the stand-in is the driver."""
    if sys.platform != "linux":
        pytest.skip("the stand-in driver is for Linux")
    folder = tmp_path_factory.mktemp("driver")
    (folder / "libcuda.so.1").symlink_to(built("fieldpack-stand-in"))
    return os.environ | {"LD_LIBRARY_PATH": str(folder)}


def test_the_ptx_is_fresh_and_no_kernel_spills():
    try:
        metadata.version("nvidia-cuda-nvrtc-cu12")
    except metadata.PackageNotFoundError:
        pytest.skip("NVRTC is not installed")
    log = build(sys.executable, KERNELS / "nvrtc.py", Path("fresh.ptx").resolve())
    ptx = Path("fresh.ptx").read_bytes()
    fresh = ptx == (KERNELS / "kernels.ptx").read_bytes()
    assert fresh, "run `make ptx`"
    usage = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores", log)
    assert usage == [("0", "0")] * ptx.count(b".entry")


def test_gpu_check_passes_the_whole_matrix(stand_in):
    report = run("gpu-check", *SMALL, env=stand_in).stdout
    assert report.startswith("GPU 0: stand-in on the CPU\nok: 640 streams")
    assert "the driver refused 0" in report
    assert "copy on the device" in report


def test_the_python_and_c_interfaces(stand_in, prefix):
    settings = stand_in | {
        "FIELDPACK_LIBRARY": str(prefix / "lib/libfieldpack.so"),
        "STAND_IN_DEVICES": "2",
        # Options for the outer run may need its conftest.py.
        "PYTEST_ADDOPTS": "",
    }
    build(
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-s",
        "--tb=short",
        "--noconftest",
        "tests/gpu/on_stand_in.py",
        env=settings,
    )


@pytest.mark.parametrize("rank", [3, 4])
def test_the_zfp_command(stand_in, rank):
    np.cos(np.arange(6**rank) / 9).tofile("in.raw")
    for policy in "serial", "cuda":
        call = "zfp", "-d", f"-{rank}", *[6] * rank, "-a", 1e-3, "-h", "-i", "in.raw", "-x", policy
        notes = run(*call, "-z", f"{policy}.zfp", "-o", f"{policy}.raw", env=stand_in).stderr
    assert ("CPU" in notes) == (rank == 4)
    for suffix in "zfp", "raw":
        assert np.array_equal(
            np.fromfile(f"cuda.{suffix}", "u1"), np.fromfile(f"serial.{suffix}", "u1")
        )


def test_the_examples_in_the_docs(stand_in):
    np.save("field.npy", wave((32, 48, 64)))
    (_, command), (_, code) = re.findall(
        r"```(sh|python)\n(.*?)```", (ROOT / "docs/reference/gpu.md").read_text(), re.S
    )
    assert "ok: textures" in run(*command.partition("#")[0].split()[1:], env=stand_in).stdout
    build(sys.executable, "-c", code, cwd=".", env=stand_in)


@pytest.mark.parametrize("barrier", [0, 1])
def test_the_stand_in_misses_each_barrier_of_the_shipped_kernels(stand_in, barrier):
    ptx = (KERNELS / "kernels.ptx").read_text()
    assert ptx.count("bar.sync") == 2
    wave((40_000,)).astype("f4").tofile("in.raw")
    call = "zfp", "-f", "-1", 40_000, "-a", 1e-3, "-i", "in.raw", "-z", "out.zfp", "-x", "cuda"
    run(*call, env=stand_in)
    assert "a race" in refusal(*call, env=stand_in | {"STAND_IN_WITHOUT": f"place:{barrier}"})


def test_a_toolkits_stub_does_not_hide_the_driver(stand_in):
    Path("stub.c").write_text("int cuInit(unsigned flags) { return 34; }")
    build("cc", "-shared", "-fPIC", "stub.c", "-o", "libcuda.so", cwd=".")
    stubs_first = {"LD_LIBRARY_PATH": f"{Path.cwd()}:{stand_in['LD_LIBRARY_PATH']}"}
    assert "no GPU 3" in refusal("gpu-check", "--device", 3, env=stand_in | stubs_first)


def test_a_missing_device_is_named(stand_in):
    assert "no CUDA-capable device" in refusal(
        "gpu-check", env=stand_in | {"STAND_IN_DEVICES": "0"}
    )
    assert "no GPU 3" in refusal("gpu-check", "--device", 3, env=stand_in)


def test_this_machine_has_a_gpu_that_passes_or_says_that_it_has_none():
    if find_library("cuda"):
        if "no usable GPU" not in run("gpu-check", *SMALL, status=None).stderr:
            run("gpu-check", *SMALL)
        return
    assert "no NVIDIA driver" in refusal("gpu-check")
    assert "no NVIDIA driver" in refusal("zfp", "-f", "-1", 4, "-R", "-i", EXAMPLE, "-x", "cuda")
    with pytest.raises(RuntimeError, match="no NVIDIA driver"):
        fp.open(EXAMPLE)["fg_b"].read(device="cuda")


def test_java_gets_a_texture(stand_in, java):
    Path("Check.java").write_text("""
        import fieldpack.*;
        class Check {
          public static void main(String[] path) {
            int format = cudaResourceViewFormat.cudaResViewFormatUnsignedBlockCompressed4;
            try (Dataset file = Dataset.open(path[0]); Field field = file.field("proton/vg_rho");
                Texture own = field.texture(format, Texture.Option.LOG)) {
              System.out.print(cudaResourceViewFormat.stringFor(format) + ",");
              System.out.println(cudaResourceViewFormat.stringFor(35));
              System.out.print((own.handle() != 0) + " " + own.extent()[0] + " ");
              System.out.println(own.maxError());
            }
          }
        }""")
    names, made = build(*java, "Check.java", EXAMPLE, cwd=".", env=stand_in).splitlines()
    assert names == "cudaResViewFormatUnsignedBlockCompressed4,INVALID cudaResourceViewFormat: 35"
    assert made.split()[:2] == ["true", "64"]
    assert (
        float(made.split()[2])
        == fp.texture(fp.open(EXAMPLE)["proton/vg_rho"], "bc4", log=True).max_error
    )
