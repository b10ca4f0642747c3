"""`unpack` to VLSV, against the original file. Both are read by others: by pyvlasiator, and by the
tests' own parser."""

import json
import shutil
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
from pyvlasiator.vlsv import Vlsv
from support import (
    EXAMPLE,
    ROOT,
    assert_same_bits,
    assert_within,
    each_real,
    real,
    refusal,
    run,
    write_series,
)
from vlsv_writer import Writer, refine

pytestmark = pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")
CORPUS = each_real("vlsv*/*.vlsv")

# The tables that say how cells are split among ranks. Only their types and attributes are kept.
SPLIT = {
    "MESH_DECOMPOSITION",
    "MESH_DOMAIN_EXTENTS",
    "MESH_DOMAIN_SIZES",
    "MESH_GHOST_DOMAINS",
    "MESH_GHOST_LOCALIDS",
}
BLOCK_TAGS = ["CELLSWITHBLOCKS", "BLOCKSPERCELL", "BLOCKIDS", "BLOCKVARIABLE"]


class File:
    """A file's tables by tag and owner, with their rows in an order that no split affects."""

    def __init__(self, path):
        self.tables = {}
        for table in Writer.copy_of(path).tables:
            owner = table.attrs.get("name", table.attrs.get("mesh"))
            self.tables.setdefault((table.tag, owner), table)

    def column(self, tag, owner):
        return self.tables[tag, owner].values[:, 0]

    def variable(self, name):
        table = self.tables["VARIABLE", name]
        if table.attrs["mesh"] == "SpatialGrid":
            return table.values[np.argsort(self.column("VARIABLE", "CellID"))]
        if table.attrs["mesh"] == "fsgrid":
            return table.values[np.argsort(self.column("MESH", "fsgrid"))]
        return table.values

    def distributions(self, name):
        """The four tables of a population, by cell and then by block."""
        cells, counts, blocks = (self.column(tag, name) for tag in BLOCK_TAGS[:3])
        by_cell = np.argsort(cells)
        by_block = np.lexsort([blocks, np.repeat(cells, counts.astype(int))])
        values = self.tables["BLOCKVARIABLE", name].values
        ordered = cells[by_cell], counts[by_cell], blocks[by_block], values[by_block]
        return dict(zip(BLOCK_TAGS, ordered, strict=True))

    def content(self, tag, owner):
        if tag == "VARIABLE":
            return self.variable(owner)
        if tag in BLOCK_TAGS:
            return self.distributions(owner)[tag]
        if tag == "MESH" and owner != "ionosphere":
            # A ghost repeats a cell of another rank.
            return np.unique(self.column(tag, owner))
        return self.tables[tag, owner].values

    def owners(self, tag):
        return [owner for each_tag, owner in self.tables if each_tag == tag]

    def is_compressed(self):
        return bool(self.owners("BYTESPERCELL"))


def exported(source, *options, pack=()):
    run("pack", source, "out.zarr", "--overwrite", *pack)
    run("unpack", "out.zarr", "back.vlsv", "--overwrite", *options)
    return "back.vlsv"


def assert_same_tables(path, original_path):
    """Checks every table of the original, and returns the keys of those that it lacks."""
    found, original = File(path), File(original_path)
    for (tag, owner), table in original.tables.items():
        if original.is_compressed() and tag in [*BLOCK_TAGS, "BYTESPERCELL"]:
            continue
        twin = found.tables[tag, owner]
        assert twin.attrs == table.attrs
        assert twin.values.dtype == table.values.dtype, (tag, owner)
        assert twin.values.shape[1] == table.values.shape[1]
        if (tag, owner) == ("PARAMETER", "numWritingRanks"):
            assert twin.values == 1
        elif (tag, owner) == ("PARAMETER", "COMPRESSION"):
            assert twin.values == 0
        elif tag not in SPLIT or owner == "ionosphere":
            assert_same_bits(found.content(tag, owner), original.content(tag, owner))
    return found.tables.keys() - original.tables.keys()


def sorted_vcells(reader, cell):
    ids, values = reader.read_vcells(int(cell))
    return np.sort(ids), values[np.argsort(ids)]


def assert_same_to_pyvlasiator(path, original_path):
    found, original = Vlsv(str(path)), Vlsv(str(original_path))
    assert sorted(found.variable) == sorted(set(original.variable))
    tables = File(original_path)
    # Where the deepest level has no cells, it takes fsgrid to be smaller, in the original too.
    reads_fsgrid = original.ncells[0] << original.maxamr == tables.column("MESH_BBOX", "fsgrid")[0]
    for name in found.variable:
        if name.startswith("fg_") and not reads_fsgrid:
            continue
        if name.startswith("ig_"):
            # It has no reader for the ionosphere, but does give its bare arrays.
            arrays = [reader.read(name, "VARIABLE") for reader in (found, original)]
        else:
            arrays = [reader.read_variable(name) for reader in (found, original)]
        assert_same_bits(*arrays)
    for name in "time", "maxamr", "ncells", "coordmin", "coordmax", "dcoord":
        assert np.array_equal(getattr(found, name), getattr(original, name))
    centre = (original.coordmin + original.coordmax) / 2
    assert found.getcell(centre) == original.getcell(centre)

    # It reads plain distributions, and of several populations only one.
    if not tables.is_compressed() and "proton" in tables.owners("BLOCKIDS"):
        for cell in tables.column("CELLSWITHBLOCKS", "proton")[:4]:
            pairs = zip(sorted_vcells(found, cell), sorted_vcells(original, cell), strict=True)
            for pair in pairs:
                assert_same_bits(*pair)


@pytest.mark.parametrize("name", CORPUS)
def test_a_lossless_store_gives_back_its_file(name):
    source = real(name)
    added = assert_same_tables(exported(source), source)
    # A restart file has no tables of ghosts, and OCTREE no list of blocks.
    assert {tag for tag, _ in added} - SPLIT - {"BLOCKIDS"} == {"FIELDPACK"}
    assert_same_to_pyvlasiator("back.vlsv", source)
    run("verify", "out.zarr", "--against", "back.vlsv")


@pytest.mark.parametrize("name", ["amr2_vdf_zfp", "amr2_vdf_octree", "wid8_f64vdf_zfp"])
def test_compressed_distributions_come_back_decoded(name):
    source = real(f"vlsv/{name}.vlsv")
    found = File(exported(source))
    assert "compression" not in found.tables["BLOCKVARIABLE", "proton"].attrs
    cells, counts, blocks, values = found.distributions("proton").values()
    expected = np.load(source.with_suffix(".expected.npz"))
    assert np.array_equal(cells, expected["vmesh/proton/cells"])
    assert np.array_equal(counts, expected["vmesh/proton/blocks_per_cell"])
    keys = [key for key in expected if key.startswith("vdf/") and key.endswith("/ids")]
    assert keys
    for key in keys:
        rows = np.repeat(cells, counts) == int(key.split("/")[2])
        assert np.array_equal(blocks[rows], np.unique(expected[key] // values.shape[1]))
        if "zfp" in name:
            assert_same_bits(values[rows].ravel(), expected[key.replace("ids", "values")])


def test_a_file_is_exported_without_a_store_in_any_byte_order():
    writer = Writer.copy_of(EXAMPLE)
    writer.endian = ">"
    fp.unpack(writer.save("big.vlsv"), "back.vlsv")
    assert_same_tables("back.vlsv", EXAMPLE)


def test_tables_of_many_tiles_on_an_uneven_grid():
    rng = np.random.default_rng(18)
    shape, extent = (37, 21, 19), (-1e8 / 3, -7e7 / 9, 0.1, 2e8 / 7, 3e7, 1e7 / 11)
    ids, _, _ = refine(shape, 1, lambda centres, _: centres[:, 0] > 0.2)
    ids = rng.permutation(ids)
    writer = Writer().spatial_grid(shape, extent, ids, deepest=1)
    writer.variable("vg_v", rng.normal(size=(len(ids), 9)))
    writer.fsgrid(extent, (2, 3, 1), "list", fg_b=rng.normal(size=(74, 42, 38, 3)))
    writer.find("MESH", name="fsgrid").attrs.update(xperiodic="no", yperiodic="no", zperiodic="yes")
    assert_same_tables(exported(writer.save("in.vlsv")), "in.vlsv")


def test_an_old_file_keeps_its_names():
    rng = np.random.default_rng(3)
    writer = Writer().spatial_grid((6, 5, 1), (0, 0, 0, 6, 5, 1), rng.permutation(30) + 1)
    writer.parameters(t=np.float32(0.1), tstep=np.int64(7))
    writer.variable("B", rng.normal(size=(30, 3))).variable("rho", rng.random(30))
    writer.mesh("avgs", (2, 2, 2), (-1, -1, -1, 1, 1, 1), block_width=4)
    tables = np.uint64([9, 4]), np.uint64([2, 1]), np.uint64([7, 0, 3]), rng.random((3, 64))
    for tag, values in zip(BLOCK_TAGS, tables, strict=True):
        writer.add(tag, values, name="avgs", mesh="SpatialGrid")
    added = assert_same_tables(exported(writer.save("in.vlsv")), "in.vlsv")
    assert ("PARAMETER", "time") not in added

    run("unpack", "out.zarr", "renamed.vlsv", "--var", "fg_b")
    assert_same_bits(File("renamed.vlsv").variable("fg_b"), File("in.vlsv").variable("B"))


def test_each_step_of_a_series_is_its_own_file():
    sources = [real(f"vlsv/amr2_series.000000{step}.vlsv") for step in range(3)]
    run("pack", *sources, "out.zarr")
    for step in 1, -1:
        run("unpack", "out.zarr", "back.vlsv", "--step", step, "--overwrite")
        assert_same_tables("back.vlsv", sources[step])


@pytest.mark.parametrize("name", ["refined", "vdf", "series"])
def test_a_store_of_format_1_is_exported(name):
    shutil.unpack_archive(ROOT / "tests/frozen/format-1.zip")
    source = Path(json.loads(Path("expected.json").read_text())[name]["source"])
    if source.is_dir():
        source = max(source.iterdir())
    run("unpack", f"{name}.zarr", "back.vlsv", "--step", -1)
    found, original = File("back.vlsv"), File(source)
    assert found.tables.keys() >= original.tables.keys()
    for parameter in set(original.owners("PARAMETER")) - {"numWritingRanks"}:
        assert found.column("PARAMETER", parameter) == original.column("PARAMETER", parameter)

    store = fp.open(f"{name}.zarr")
    step = store.step(-1) if name == "series" else store
    for variable in original.owners("VARIABLE"):
        table = found.tables["VARIABLE", variable]
        assert table.values.dtype == original.tables["VARIABLE", variable].values.dtype
        if table.attrs["mesh"] == "SpatialGrid":
            stored = step[variable].cells(step.cell_ids)
        elif table.attrs["mesh"] == "fsgrid":
            stored = step[variable][...].swapaxes(0, 2)
        else:
            stored = step[variable][...]
        assert found.variable(variable).tobytes() == stored.tobytes()
    for population in original.owners("BLOCKIDS"):
        blocks = [file.distributions(population)["BLOCKIDS"] for file in (found, original)]
        assert_same_bits(*blocks)


def test_packing_a_lossy_export_again_adds_the_bounds():
    def bounds(factor):
        return {"fg_b": f"abs:{factor * 1e-12}", "vdf/proton": f"abs:{factor * 1e-16}"}

    fp.pack(EXAMPLE, "first.zarr", bounds=bounds(1))
    fp.unpack("first.zarr", "back.vlsv")
    found, original = File("back.vlsv"), File(EXAMPLE)
    assert found.tables["VARIABLE", "fg_b"].attrs["fieldpack_abs_bound"] == "1e-12"
    assert "fieldpack_bound" not in found.tables["VARIABLE", "proton/vg_rho"].attrs
    assert_within(found.variable("fg_b"), original.variable("fg_b"), "abs", 1e-12)
    assert Vlsv("back.vlsv").read_variable_meta("fg_b").unit == "T"

    with pytest.warns(fp.PackWarning, match="already lossy"):
        fp.pack("back.vlsv", "second.zarr", bounds=bounds(2))
    for array, total in ("fsgrid/fg_b", 3e-12), ("vdf/proton/values", 3e-16):
        attrs = json.loads(Path(f"second.zarr/{array}/zarr.json").read_text())["attributes"]
        assert attrs["fieldpack_abs_bound"] == pytest.approx(total, rel=1e-9, abs=0)
    assert not [name for name in fp.open("back.vlsv")["fg_b"].attrs if "fieldpack" in name]
    run("verify", "second.zarr", "--against", EXAMPLE)

    warning = run("unpack", "first.zarr", "current.vlsv", "--var", "fg_j").stderr
    assert "no bound for what is derived from lossy values: fg_j" in warning


def test_variables_and_distributions_are_chosen():
    original = File(EXAMPLE)
    found = File(exported(EXAMPLE, "--var", "proton/vg_r*", "--var", "vg_va", "--var", "fg_j"))
    assert found.owners("VARIABLE") == ["CellID", "proton/vg_rho", "vg_va", "fg_j"]
    assert not found.owners("BLOCKIDS")
    assert_same_bits(found.variable("proton/vg_rho"), original.variable("proton/vg_rho"))
    source, back = fp.open(EXAMPLE), fp.open("back.vlsv")
    assert_same_bits(back["vg_va"][...], source["vg_va"][...])
    assert back["fg_j"].at([1e8, 0, 1e7], method="linear") == pytest.approx(
        source["fg_j"].at([1e8, 0, 1e7], method="linear"), abs=0
    )

    found = File(exported(EXAMPLE, "--skip", "fg_*", "--skip", "CellID"))
    kept = [name for name in original.owners("VARIABLE") if not name.startswith("fg_")]
    assert sorted(found.owners("VARIABLE")) == sorted(kept)
    assert found.owners("BLOCKIDS") == ["proton"]


@pytest.mark.parametrize("name", ["fg_b", "proton/vg_rho"])
def test_a_store_of_one_variable_is_a_file_that_others_open(name):
    source = real("vlsv/amr3.vlsv")
    found = Vlsv(exported(source, pack=["--var", name]))
    assert_same_bits(found.read_variable(name), Vlsv(str(source)).read_variable(name))


def test_the_order_of_the_tensor_outlives_the_distributions():
    exported(EXAMPLE, "--skip", "vdf/proton", pack=["--tensor-order", "yz,xz,xy"])
    expected = fp.open(EXAMPLE, tensor_order="yz,xz,xy")["proton/vg_ptensor"]
    assert_same_bits(fp.open("back.vlsv")["proton/vg_ptensor"][...], expected[...])


def test_a_region_is_a_mesh_of_its_own():
    source = real("vlsv/amr2_vdf_plain.vlsv")
    part = Vlsv(exported(source, "--region", "x=2:7,y=1:5"))
    whole = Vlsv(str(source))
    assert list(part.ncells) == [5, 4, 5]
    assert_same_bits(part.read_variable("fg_b"), whole.read_variable("fg_b")[8:28, 4:20])
    for point in np.random.default_rng(0).uniform(part.coordmin, part.coordmax, (20, 3)):
        values = [
            reader.read_variable("proton/vg_rho", int(reader.getcell(point)))
            for reader in (part, whole)
        ]
        assert values[0] == values[1]
    cells = File("back.vlsv").column("CELLSWITHBLOCKS", "proton")
    assert len(cells) > 0
    for cell in cells:
        twin = whole.getcell(part.getcellcoordinates(int(cell)))
        assert_same_bits(sorted_vcells(part, cell)[1], sorted_vcells(whole, twin)[1])
    assert fp.open("back.vlsv").attrs["cropped"] == "x=2:7 of 8, y=1:5 of 7"


def test_what_cannot_be_one_vlsv_file_is_refused():
    np.save("plain.npy", np.zeros((4, 4, 4)))
    assert "not on Vlasiator's meshes" in refusal("unpack", "plain.npy", "back.vlsv", status=2)
    run("pack", *write_series(2), "run.zarr")
    assert "2 steps" in (line := refusal("unpack", "run.zarr", "back.vlsv", status=2))
    assert "--step" in line
    assert "--level" in refusal("unpack", EXAMPLE, "back.vlsv", "--level", 0, status=2)
    assert not list(Path().glob("*back.vlsv*"))
