"""What users install, outside the checkout: the wheel, the command, and C, Fortran and Java."""

import os
import shutil
import sys
from pathlib import Path

import fieldpack as fp
import manual
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from support import EXAMPLE, ROOT, build, program

# They build in one folder, so they take turns.
pytestmark = pytest.mark.xdist_group("install")
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
TUTORIAL = ROOT / "docs/tutorial.md"


def here(*command, **environment):
    return build(
        *command, cwd=".", env=os.environ | {key: str(value) for key, value in environment.items()}
    )


def flags(prefix, *options):
    return here(
        program("pkg-config"), *options, "fieldpack", PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
    ).split()


def check_example(*command, **environment):
    """The examples check themselves, and print what is compared with Python here."""
    lines = [
        line.split() for line in here(*command, EXAMPLE, "out.zarr", **environment).splitlines()
    ]
    file = fp.open(EXAMPLE)
    assert [value for key, value in lines if key == "variable"] == file.variables
    density = file.vdf(file.population().nearest_cell([1e8, 0, 0])).moments().density
    stats = fp.verify("out.zarr", file, stats=True)
    expected = {
        "time": file.attrs["time"],
        "rho": file["proton/vg_rho"][50, 0, 20],
        "density": density,
        "rms_error": stats["proton/vg_rho"].rms_error,
        "gradient_p90": stats["fg_b"].gradient_p90,
    }
    assert {key: float(value) for key, value in lines if key != "variable"} == pytest.approx(
        expected
    )
    assert fp.verify("out.zarr", file)["proton/vg_rho"] > 0
    back = fp.open("back.vlsv")
    assert back.variables == ["CellID", "proton/vg_rho"]
    assert_array_equal(back["proton/vg_rho"], fp.open("out.zarr")["proton/vg_rho"])


def check_plugin(folder):
    ask = "import h5py; assert h5py.h5z.filter_avail(32013)"
    here(sys.executable, "-c", ask, HDF5_PLUGIN_PATH=folder)


def test_c_under_a_leak_checker(prefix):
    here(
        "cc",
        "-std=c99",
        *WARNINGS,
        "-fsanitize=address",
        ROOT / "examples/example.c",
        *flags(prefix, "--cflags", "--libs"),
        "-lm",
    )
    check_example("./a.out", LD_LIBRARY_PATH=prefix / "lib", ASAN_OPTIONS="detect_leaks=1")


@pytest.mark.parametrize("target", ["fieldpack", "static"])
def test_cpp_through_cmake(prefix, target):
    shutil.copy(ROOT / "examples/example.c", "example.cpp")
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(example CXX)
        find_package(fieldpack REQUIRED)
        add_executable(example example.cpp)
        target_compile_options(example PRIVATE {" ".join(WARNINGS)})
        target_link_libraries(example fieldpack::{target})
    """)
    here(program("cmake"), "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    here("cmake", "--build", "build")
    check_example("build/example")


def test_fortran(prefix):
    sources = (
        prefix / "include/fieldpack_c.f90",
        prefix / "include/fieldpack.f90",
        ROOT / "examples/example.f90",
    )
    here(
        program("gfortran"),
        "-std=f2018",
        "-Wall",
        "-Werror",
        "-fcheck=bounds",
        *sources,
        *flags(prefix, "--libs"),
    )
    check_example("./a.out", LD_LIBRARY_PATH=prefix / "lib")


def test_a_solver_in_c(prefix):
    source = ROOT / "examples/writer.c"
    here(
        "cc",
        "-std=c99",
        *WARNINGS,
        "-fsanitize=address",
        source,
        *flags(prefix, "--cflags", "--libs"),
    )
    assert here("./a.out", "out.zarr", LD_LIBRARY_PATH=prefix / "lib") == "3 steps, up to hour 12\n"
    run = xr.load_dataset("out.zarr", engine="zarr")
    step, row, column = np.ogrid[:3, :300, :200]
    assert_allclose(run["depth"], np.float32(step + row + 0.001 * column), rtol=0, atol=0.01)
    assert run["depth"].attrs["valid_range"] == [0, 1e4]
    assert (run["time"][-1], run.title) == (np.datetime64("2020-01-01T12"), "A rising tide")


def test_a_solver_in_fortran_on_four_ranks_and_its_restart_on_three(prefix):
    modules = prefix / "include/fieldpack_c.f90", prefix / "include/fieldpack.f90"
    options = "-std=f2018", "-Wall", "-Werror", "-fcheck=bounds"
    here(
        program("mpif90"), *options, *modules, ROOT / "examples/heat.f90", *flags(prefix, "--libs")
    )
    for ranks, steps in [(4, 3), (3, 5)]:
        launch = (
            "--allow-run-as-root",
            "--oversubscribe",
            "--mca",
            "btl",
            "self,vader",
            "-n",
            str(ranks),
        )
        here(
            program("mpirun"),
            *launch,
            "./a.out",
            "out.zarr",
            str(steps),
            LD_LIBRARY_PATH=prefix / "lib",
        )

    # The wave is a mode of the solver's stencil, so each update damps it by the same factor.
    run = xr.load_dataset("out.zarr", engine="zarr")
    x, y, z = 2 * np.pi * np.array([3 / 100, 2 / 72, 1 / 40])
    damping = 1 - 0.2 * (3 - np.cos(x) - np.cos(y) - np.cos(z))
    wave = np.sin(x * run.x) * np.cos(y * run.y) * np.sin(z * run.z)
    expected = 300 + 20 * damping ** (run.time / 0.1) * wave
    assert_allclose(run.time, [0.5, 1, 1.5, 2, 2.5])
    assert_allclose(run["temperature"], expected, rtol=0, atol=2e-6)
    assert (run["temperature"].units, run.time.units, run.time_step) == ("K", "s", 0.1)
    assert not Path("out.zarr.open").exists()
    fp.verify("out.zarr")


def test_java(java):
    check_example(*java, ROOT / "examples/Example.java")


def test_the_tutorials_commands_run_after_cargo_install(monkeypatch):
    build("cargo", "install", "--locked", "--debug", "--path", "crates/cli", "--root", Path.cwd())
    Path("examples").symlink_to(EXAMPLE.parent)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()), prepend=os.pathsep)
    manual.run_page(TUTORIAL, languages=["console", "sh"])
    assert fp.verify("bulk.zarr", EXAMPLE)["fg_b"] > 0


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_tutorial_runs_after_pip_install(source, monkeypatch):
    if source == "wheel":
        build(
            Path(sys.executable).parent / "maturin",
            "build",
            "--profile",
            "dev",
            "--out",
            Path.cwd(),
        )
        (package,) = Path().glob("fieldpack-*-abi3-*.whl")
    else:
        program("git")
        package = f"git+{ROOT.as_uri()}"
    here(sys.executable, "-m", "venv", "new")
    # Sharing the checkout's build folder spares compiling everything again, provided that the
    # files of pip's clone are not newer than that.
    Path("post-checkout").write_text("#!/bin/sh\ngit ls-files -z | xargs -0 touch -t 200001010000")
    Path("post-checkout").chmod(0o755)
    settings = {
        "GIT_CONFIG_COUNT": 1,
        "GIT_CONFIG_KEY_0": "core.hooksPath",
        "GIT_CONFIG_VALUE_0": Path.cwd(),
        "MATURIN_PEP517_ARGS": "--profile dev",
        "CARGO_TARGET_DIR": os.environ.get("CARGO_TARGET_DIR", ROOT / "target"),
    }
    here("new/bin/pip", "install", package, **settings)
    Path("examples").symlink_to(EXAMPLE.parent)
    monkeypatch.setenv("PATH", str(Path("new/bin").resolve()), prepend=os.pathsep)
    here("new/bin/python", manual.__file__, TUTORIAL)

    ask = "import fieldpack; print(fieldpack.hdf5_plugin_path(), end='')"
    plugins = here("new/bin/python", "-c", ask)
    assert Path(plugins).is_relative_to(Path.cwd())
    check_plugin(plugins)


def test_the_hdf5_plugin_of_make_install(prefix):
    check_plugin(prefix / "lib/fieldpack/hdf5")
