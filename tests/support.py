"""What the tests share: the command, the real data, and the meaning of each bound."""

import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import netCDF4
import numpy as np
import pytest
import xarray as xr
from vlsv_writer import Writer

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("FIELDPACK_DATA", ROOT.parent / "shared" / "data"))
EXAMPLE = ROOT / "examples" / "bulk.vlsv"
COMMAND = [str(Path(sys.executable).parent / "fieldpack")]


def real(name):
    """A file of the real data, which only maintainers have."""
    if not (DATA / name).exists():
        pytest.skip(f"the real data has no {name}: set FIELDPACK_DATA")
    return DATA / name


def each_real(pattern):
    """Names to parametrise with. Without the data there is one, so that the skip shows."""
    return sorted(str(path.relative_to(DATA)) for path in DATA.glob(pattern)) or [pattern]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def run(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert status in (done.returncode, None), done.stderr
    return done


def refusal(*arguments, status=1, **options):
    """The one line that a failing command prints."""
    (line,) = run(*arguments, status=status, **options).stderr.splitlines()
    assert line.startswith("fieldpack: ")
    assert "panic" not in line
    return line


def stock(store, name="data"):
    """An array as xarray, zarr-python and zfpy see it."""
    with xr.open_zarr(store, mask_and_scale=False, chunks=None) as dataset:
        return dataset[name].values


def netcdf(path, attrs=None, format="NETCDF4", **variables):
    """Writes each `name=(dimensions, stored values, attributes)` as it is, and returns the path."""
    with netCDF4.Dataset(path, "w", format=format) as file:
        file.setncatts(attrs or {})
        for name, (dims, values, variable_attrs) in variables.items():
            values = np.asarray(values)
            variable_attrs = dict(variable_attrs)
            for dim, length in zip(dims.split(), values.shape, strict=True):
                if dim not in file.dimensions:
                    file.createDimension(dim, length)
            fill = variable_attrs.pop("_FillValue", None)
            variable = file.createVariable(name, values.dtype, dims.split(), fill_value=fill)
            variable.set_auto_maskandscale(False)
            variable[...] = values
            variable.setncatts(variable_attrs)
    return path


def unpacked(source, *options):
    run("unpack", source, "unpacked.npy", "--overwrite", *options)
    return np.load("unpacked.npy")


def wave(shape, dtype=np.float32, seed=0):
    """A smooth field with some noise."""
    rng = np.random.default_rng(seed)
    phase = sum(rng.uniform(0.05, 0.3) * axis for axis in np.indices(shape, sparse=True))
    return np.asarray(100 * np.sin(phase) + rng.normal(size=shape)).astype(dtype)


def random_bits(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    return np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape)


def assert_same_bits(found, expected):
    native = expected.dtype.newbyteorder("=")
    assert (found.dtype.newbyteorder("="), found.shape) == (native, expected.shape)
    assert found.astype(native).tobytes() == expected.astype(native).tobytes()


def assert_within(found, original, kind, amount, markers=()):
    """Checks a bound as it is documented, and returns the largest error."""
    assert (found.dtype, found.shape) == (original.dtype, original.shape)
    markers = np.array(markers, original.dtype)
    special = ~np.isfinite(original) | np.isin(original, markers)
    assert_same_bits(found[special], original[special])
    found, original = (values[~special].astype(np.longdouble) for values in (found, original))
    assert np.isfinite(found).all()
    assert not np.isin(found, markers).any()
    if (original >= 0).all():
        assert (found >= 0).all()
        assert not found[original == 0].any()
    error = np.abs(found - original)
    if kind == "abs":
        assert (error <= amount).all()
    elif kind == "rel_range":
        assert (error <= amount * (np.ptp(original) if original.size else 0)).all()
    elif kind == "rel_value":
        assert (error <= amount * np.abs(original)).all()
        assert (np.signbit(found) == np.signbit(original)).all()
    return float(error.max(initial=0))


def digest(values):
    return f"{values.dtype} {values.shape} {hashlib.sha256(values.tobytes()).hexdigest()}"


def files(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in sorted(Path(folder).rglob("*"))
        if path.is_file()
    }


@contextlib.contextmanager
def counting_reads():
    """Gives an object whose `bytes` are afterwards those that this process has read meanwhile."""

    def total():
        return int(Path("/proc/self/io").read_text().split()[1])

    if not Path("/proc/self/io").exists():
        pytest.skip("this system does not count a process's reads")
    reads = SimpleNamespace(bytes=-total())
    yield reads
    reads.bytes += total()


def build(*command, **options):
    """Runs a tool in the checkout, and returns what it printed."""
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, **{"cwd": ROOT} | options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def built(package):
    """The program or library of one of the tests' own crates."""
    messages = build("cargo", "build", "--locked", "-p", package, "--message-format", "json")
    return json.loads(messages.splitlines()[-2])["filenames"][0]


def compiled(source, request):
    """The command that runs a program in C, Fortran or Java against the installed library."""
    prefix = request.getfixturevalue("prefix")
    if source.endswith(".java"):
        return [*request.getfixturevalue("java"), source]
    linking = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lfieldpack"]
    if source.endswith(".c"):
        build("cc", source, *linking, cwd=".")
    else:
        module = [prefix / "include/fieldpack_c.f90", prefix / "include/fieldpack.f90"]
        build(program("gfortran"), *module, source, *linking, cwd=".")
    return ["./a.out"]


def write_series(steps):
    """Copies of the example, a second apart, in which the field grows."""
    for step in range(steps):
        writer = Writer.copy_of(EXAMPLE).drop("PARAMETER", name="time").parameters(time=float(step))
        writer.find("VARIABLE", name="fg_b").values[...] *= 1 + step
        writer.save(f"bulk.{step}.vlsv")
    return sorted(Path().glob("bulk.*.vlsv"))
