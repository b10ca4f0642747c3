"""Stores that each version of the format wrote. Every later release must read them to the bit.

An archive has the stores, their sources, and digests of what was read from them then.
It never changes.
"""

import json
import shutil
import zipfile
from pathlib import Path

import fieldpack as fp
import pytest
from support import ROOT, digest
from vlsv_writer import Writer


def digests(dataset):
    arrays = {name: dataset[name][...] for name in dataset.variables}
    for population in map(dataset.population, dataset.populations):
        arrays |= {
            f"{population.name} in {cell}": population.vdf(cell).dense()
            for cell in population.cells
        }
    return {name: digest(values) for name, values in arrays.items()}


def descriptions(dataset):
    """What the values mean, as JSON has it."""
    fields = {name: dataset[name] for name in dataset.variables}
    variables = {
        name: [field.dtype.str, field.shape, field.dims, field.mesh, field.attrs, field.packed]
        for name, field in fields.items()
    }
    times = None if dataset.times is None else list(dataset.times)
    found = {"attrs": dataset.attrs, "times": times, "variables": variables}
    for part in "meshes", "groups", "sources":
        found[part] = dataset.description[part]
    return json.loads(json.dumps(found))


FORMAT_2 = ROOT / "tests/frozen/format-2.zip"


def stores_in(archive):
    return json.loads(zipfile.Path(archive, "expected.json").read_text())


@pytest.fixture(scope="module")
def format_2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-2")
    shutil.unpack_archive(FORMAT_2, folder)
    return folder


@pytest.mark.parametrize("store", stores_in(FORMAT_2))
def test_a_store_of_format_2_reads_as_it_did(store, format_2):
    """The archive has every codec, kind of bound and kind of mesh, and each way to make a store."""
    expected = stores_in(FORMAT_2)[store]
    dataset = fp.open(format_2 / store)
    assert digests(dataset) == expected["digests"]
    assert descriptions(dataset) == expected["descriptions"]
    source = expected["source"] and format_2 / expected["source"]
    fp.verify(format_2 / store, source, **expected["verify"])


def test_a_store_of_format_2_still_grows(format_2):
    shutil.copytree(format_2 / "appended.zarr", "run.zarr")
    later = Writer.copy_of(format_2 / "series/0.vlsv").drop("PARAMETER", name="time")
    fp.pack(later.parameters(time=3.0).save("3.vlsv"), "run.zarr", append=True)
    fp.verify("run.zarr", [*(format_2 / "series").iterdir(), "3.vlsv"])
    assert list(fp.open("run.zarr").times) == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["plain", "markers", "refined", "vdf", "series"])
def test_a_store_of_format_1_reads_as_it_did(name):
    shutil.unpack_archive(ROOT / "tests/frozen/format-1.zip")
    expected = json.loads(Path("expected.json").read_text())[name]
    assert digests(fp.open(f"{name}.zarr")) == expected["digests"]
    assert max(fp.verify(f"{name}.zarr", expected["source"]).values()) > 0


@pytest.mark.parametrize("name", ["plain", "markers", "refined", "vdf", "series"])
def test_a_store_of_format_1_repacks_without_further_loss(name):
    shutil.unpack_archive(ROOT / "tests/frozen/format-1.zip")
    expected = json.loads(Path("expected.json").read_text())[name]
    with pytest.warns(fp.PackWarning, match="already lossy"):
        fp.pack(f"{name}.zarr", "new.zarr")
    assert digests(fp.open("new.zarr")) == expected["digests"]
    fp.verify("new.zarr", expected["source"])
