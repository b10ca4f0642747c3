"""Every interface gets the options of `pack` from one declaration, and so makes the same store."""

import ctypes
import inspect
import re
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
from support import EXAMPLE, files, refusal, run

KEYWORDS = {
    "variables": ["fg_b", "proton/vg_rho", "fg_e"],
    "skip": "fg_e",
    "rel_range": np.float32(0.125),
    "bounds": {"fg_b": {"abs": 1e-11}},
    "bounds_file": "bounds.toml",
    "fill_value": -999,
    "codec": "blosc",
    "chunks": np.array([16, 1, 8]),
    "order": "F",
    "endian": "big",
    "shards": False,
    "overwrite": True,
    "threads": 1,
}
SETTINGS = [
    "var=fg_b",
    "var=proton/vg_rho",
    "var=fg_e",
    "skip=fg_e",
    "rel-range=0.125",
    "bound=fg_b=abs:1e-11",
    "bounds=bounds.toml",
    "fill-value=-999",
    "codec=blosc",
    "chunks=16,1,8",
    "order=F",
    "endian=big",
    "no-shards",
    "overwrite",
    "threads=1",
]


@pytest.fixture
def by_command():
    Path("bounds.toml").write_text('"proton/*" = "rel-value:1e-2,floor:1"')
    run("pack", EXAMPLE, "command.zarr", *(f"--{setting}" for setting in SETTINGS))
    return files("command.zarr")


@pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")
def test_python_makes_the_commands_store(by_command):
    fp.pack(EXAMPLE, "python.zarr", **KEYWORDS)
    assert files("python.zarr") == by_command


@pytest.mark.xdist_group("install")
def test_c_makes_the_commands_store(by_command, prefix):
    (path,) = [path for path in prefix.glob("lib/libfieldpack.*") if path.suffix != ".a"]
    library = ctypes.CDLL(path)
    dataset = ctypes.c_void_p()
    assert library.fp_open(bytes(EXAMPLE), ctypes.byref(dataset)) == 0
    options = (ctypes.c_char_p * (len(SETTINGS) + 1))(*map(str.encode, SETTINGS), None)
    assert library.fp_pack_with(dataset, b"c.zarr", options) == 0
    library.fp_close(dataset)
    assert files("c.zarr") == by_command


def test_each_option_in_the_help_has_a_keyword():
    listed = set(re.findall(r"^ +--([a-z-]+)", run("pack", "--help").stdout, re.M))
    of_inputs = {name for name in listed if name.startswith("input-")}
    of_inputs |= {"sparsity", "tensor-order"}
    of_trees = {"each", "files", "zip"}
    renamed = {
        "var": "variables",
        "bound": "bounds",
        "bounds": "bounds_file",
        "no-shards": "shards",
    }
    expected = {renamed.get(name, name).replace("-", "_") for name in listed - of_inputs - of_trees}
    assert set(inspect.signature(fp.pack).parameters) == expected | {"source", "store", "client"}
    assert "`rel_value`: |error| ≤ E × |value|" in fp.pack.__doc__


@pytest.mark.parametrize(
    ("options", "exception", "message"),
    [
        ({"overwite": True}, TypeError, "overwite"),
        ({"codec": 3}, TypeError, "codec takes text"),
        ({"chunks": [1.5]}, TypeError, "integer"),
        ({"threads": 0}, ValueError, "above 0"),
        ({"bounds": {"data": {"abs": 1, "rate": 8}}}, ValueError, "give one bound"),
    ],
)
def test_a_wrong_keyword_is_named(options, exception, message):
    with pytest.raises(exception, match=message):
        fp.pack(np.zeros(4), "out.zarr", **options)


@pytest.mark.parametrize(
    ("verb", "option", "output"),
    [
        ("pack", "--rel-value=1e-3", "a.zarr"),
        ("unpack", "--level=0", "a.nc"),
        ("plot", "--earth", "a.svg"),
    ],
)
def test_options_may_stand_between_the_input_and_the_output(verb, option, output):
    run(verb, EXAMPLE, "--var", "vg_b_vol", option, output)
    assert Path(output).exists()
    assert "OUTPUT" in refusal(verb, EXAMPLE, status=2)
