"""The format's traps, older releases, compressed distributions, and damaged files."""

import itertools
import math
import struct
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import zfpy
from numpy.polynomial.hermite import hermval
from support import EXAMPLE, assert_same_bits, real, refusal, run
from vlsv_writer import Writer

OWN = {"name": "proton", "mesh": "SpatialGrid"}


def read_everything(path):
    dataset = fp.open(path)
    values = {name: dataset[name][...] for name in dataset.variables}
    for population in map(dataset.population, dataset.populations):
        values |= {
            (population.name, cell): population.vdf(cell).sparse()[1] for cell in population.cells
        }
    return values


def assert_reads_as_the_example(path):
    found, expected = read_everything(path), read_everything(EXAMPLE)
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_array_equal(found[name], expected[name], name)


def test_the_pressure_tensor_comes_back_in_the_order_that_it_was_written():
    """The order of its components changed between releases, so nothing may rearrange them."""
    tables, dataset = Writer.copy_of(EXAMPLE), fp.open(EXAMPLE)
    ids, name = tables.find("VARIABLE", name="CellID").values[:, 0], "proton/vg_ptensor_offdiagonal"
    assert_same_bits(dataset[name].cells(ids), tables.find("VARIABLE", name=name).values)


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
def test_each_type_is_taken_from_the_footer(dtype):
    writer = Writer.copy_of(EXAMPLE)
    writer.tables = [
        (
            tag,
            values.astype(dtype) if values.dtype.kind in "iu" and values.itemsize > 1 else values,
            attrs,
        )
        for tag, values, attrs in writer.tables
    ]
    assert_reads_as_the_example(writer.save("in.vlsv"))


@pytest.mark.parametrize("endian", ["<", ">"])
def test_arrays_start_at_any_byte_in_either_byte_order(endian):
    writer = Writer(endian)
    for place, table in enumerate(Writer.copy_of(EXAMPLE).tables):
        writer.add("PADDING", bytes(place % 7)).tables.append(table)
    assert_reads_as_the_example(writer.save("in.vlsv"))


def test_the_mesh_attribute_counts_and_not_the_name():
    writer = Writer.copy_of(EXAMPLE)
    writer.find("VARIABLE", name="fg_rhom").attrs.update(
        name="vg_derivatives/on_fsgrid", unit="a<b&c>"
    )
    dataset = fp.open(writer.save("in.vlsv"))
    assert dataset.populations == ["proton"]
    assert dataset["vg_derivatives/on_fsgrid"].units == "a<b&c>"
    assert_same_bits(dataset["vg_derivatives/on_fsgrid"][...], fp.open(EXAMPLE)["fg_rhom"][...])


def one_cell():
    return Writer().spatial_grid((1, 1, 1), [0, 0, 0, 1, 1, 1], [1])


def test_a_table_of_one_row_keeps_its_axes():
    writer = one_cell().variable("vg_v", [[1.0, 2, 3]])
    dataset = fp.open(
        writer.fsgrid([0, 0, 0, 1, 1, 1], (1, 1, 1), fg_b=np.ones((1, 1, 1, 3))).save("in.vlsv")
    )
    assert dataset["vg_v"][...].shape == dataset["fg_b"][...].shape == (1, 1, 1, 3)
    assert dataset.attrs["ranks"] == 1


def test_an_overflowed_cell_list_is_not_used_beside_a_stored_decomposition():
    writer = Writer.copy_of(EXAMPLE)
    writer.find("MESH", name="fsgrid").values[...] -= 2**31 - 1
    assert_reads_as_the_example(writer.save("in.vlsv"))


def test_small_values_are_squared_in_double_precision():
    dataset = fp.open(one_cell().variable("vg_b", np.float32([[3e-30, 4e-30, 0]])).save("in.vlsv"))
    assert dataset["vg_b"].magnitude()[0, 0, 0] == pytest.approx(5e-30, rel=1e-6, abs=0)


def test_the_first_of_a_repeated_table_counts():
    writer = one_cell().parameters(time=1.0).parameters(time=2.0)
    dataset = fp.open(writer.variable("vg_rho", 3.0).variable("vg_rho", 4.0).save("in.vlsv"))
    assert (dataset.attrs["time"], dataset.variables, dataset["vg_rho"][0, 0, 0]) == (
        1,
        ["CellID", "vg_rho"],
        3,
    )


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("VARIABLE:vg_rho#2", lambda writer: writer.variable("vg_rho", 4.0)),
        ("TRACERS:ions", lambda writer: writer.add("TRACERS", np.ones(5), name="ions")),
        ("MESH:moon", lambda writer: writer.add("MESH", np.ones(5, "u8"), name="moon")),
        (
            "VARIABLE:large#2",
            lambda writer: [
                writer.variable("large", 1.0 * (np.arange(100_000) == place), mesh="list")
                for place in (70_001, 70_002)
            ],
        ),
        (
            "MESH_BBOX:moon",
            lambda writer: (
                writer.add("VARIABLE", np.ones(5), name="dust", mesh="moon"),
                writer.add("MESH_BBOX", np.ones(6, "u8"), mesh="moon"),
            ),
        ),
    ],
)
def test_verify_fails_while_the_store_lacks_any_array_of_the_file(name, change):
    writer = one_cell().variable("vg_rho", 3.0).variable("vg_rho", 3.0)
    fp.pack(writer.save("equal.vlsv"), "equal.zarr")
    fp.verify("equal.zarr", "equal.vlsv")

    change(writer)
    with pytest.warns(fp.PackWarning, match=f"the array {name} is left out"):
        fp.pack(writer.save("in.vlsv"), "out.zarr")
    with pytest.raises(fp.DamagedError, match=f"it lacks {name}"):
        fp.verify("out.zarr", "in.vlsv")
    fp.verify("out.zarr", "in.vlsv", skip=[name])


def test_info_reads_no_values():
    """Every array of values is spoilt here, and `info` does not notice."""
    writer = Writer.copy_of(EXAMPLE)
    for tag, values, _ in writer.tables:
        if tag in ("VARIABLE", "MESH") or "BLOCK" in tag:
            values[...] = 0
    listing = run("info", writer.save("bulk.vlsv")).stdout
    assert listing == run("info", EXAMPLE.name, cwd=EXAMPLE.parent).stdout
    assert all(word in listing for word in ("timestep", "3038 cells", "12 × 11 × 11", "kg/m^3"))


@pytest.mark.parametrize("form", ["file", "store"])
def test_a_file_from_before_2015(form):
    writer = (
        Writer()
        .spatial_grid((2, 1, 1), [0, 0, 0, 2, 1, 1], [2, 1])
        .parameters(t=5.0, tstep=np.uint32(7))
    )
    writer.variable("rho", [4.0, 2]).variable("rho_v", [[4.0, 8, 12], [2, 0, 0]])
    writer.variable("B", [[3.0, 0, 0], [1, 0, 0]]).variable("MinValue", [1e-15, 1e-15])
    for axis in "xyz":
        writer.parameters(
            **{f"v{axis}min": -4.0, f"v{axis}max": 4.0, f"v{axis}blocks_ini": np.uint32(2)}
        )
    writer.add("CELLSWITHBLOCKS", np.uint64(2)).add("BLOCKSPERCELL", np.uint32(1))
    writer.add("BLOCKIDS", np.uint32(7)).add("BLOCKVARIABLE", np.ones((1, 64), "f4"), name="avgs")
    fp.pack(writer.save("in.vlsv"), "out.zarr")
    dataset = fp.open("in.vlsv" if form == "file" else "out.zarr")
    assert (dataset.attrs["time"], dataset.attrs["timestep"]) == (5, 7)
    assert list(dataset["proton/vg_rho"][:, 0, 0]) == [2, 4]
    assert dataset["proton/vg_v"][:, 0, 0].tolist() == [[1, 0, 0], [1, 2, 3]]
    assert dataset["fg_b"].at([0.5, 0, 0], "linear")[0] == 2
    assert "proton/vg_effectivesparsitythreshold" in dataset
    moments = dataset.vdf(2, "proton").moments()
    assert (moments.density, list(moments.velocity)) == (64, [2, 2, 2])


def test_names_of_release_4():
    writer = one_cell().variable("helium/V", [[1.0, 2, 3]]).variable("helium/RhoBackstream", 5.0)
    dataset = fp.open(
        writer.variable("Boundary_type", 1.0).variable("V", [[0.0, 0, 0]]).save("in.vlsv")
    )
    assert dataset.derived == ["helium/vg_v", "helium/vg_rho_nonthermal", "vg_boundarytype", "vg_v"]
    assert dataset["helium/vg_rho_nonthermal"][0, 0, 0] == 5


def test_a_distribution_sparse_dense_and_resampled():
    dataset = fp.open(EXAMPLE)
    population = dataset.population()
    cell = population.nearest_cell([1e8, 0, 0])
    filled = population.cells[population.block_counts > 0]
    assert (
        cell == filled[np.linalg.norm(dataset.cell_centres(filled) - [1e8, 0, 0], axis=1).argmin()]
    )
    vdf = population.vdf(cell)
    (ids, values), dense = vdf.sparse(), vdf.dense()
    blocks = np.unravel_index(ids // 64, np.array(dense.shape) // 4, order="F")
    within = np.unravel_index(ids % 64, (4, 4, 4), order="F")
    assert_same_bits(dense[tuple(4 * np.array(blocks) + within)], values)
    assert np.count_nonzero(dense) == np.count_nonzero(values)

    wider = fp.Grid((31, 17, 23), np.array(vdf.grid.extent) * 1.3)
    density = vdf.resampled(wider).sum() * wider.spacing.prod()
    assert density == pytest.approx(vdf.moments().density, 1e-12)
    np.testing.assert_allclose(vdf.resampled(3, "trilinear")[1::3, 1::3, 1::3], dense, rtol=1e-9)
    with pytest.raises(
        KeyError, match=f"no proton distribution: the nearest that has one is {cell}"
    ):
        population.vdf(cell + 1)


def compressed(
    method, records, cells=(1,), size=4, config=b"[proton_sparse]\nminValue = 2e-15 # s\n"
):
    writer = Writer().spatial_grid((2, 1, 1), [0, 0, 0, 2, 1, 1], [1, 2])
    writer.mesh("proton", (3, 2, 2), [-6, -4, -4, 6, 4, 4], 4).parameters(
        VDF_BYTE_SIZE=np.uint64(size)
    )
    writer.add("CELLSWITHBLOCKS", np.uint64(cells), **OWN).add(
        "BLOCKSPERCELL", np.uint32([2] * len(cells)), **OWN
    )
    writer.add("BYTESPERCELL", np.uint64([len(record) for record in records]), **OWN)
    writer.add("BLOCKVARIABLE", b"".join(records), compression=method, **OWN)
    return writer.add("CONFIG", config, name="config_file") if config else writer


def test_a_zfp_stream_must_fit_its_tolerance():
    values = np.random.default_rng(0).random(128, np.float32) * 1e-12
    stream = zfpy.compress_numpy(values, 2e-15, write_header=False)
    for name, config in ("right", {}), ("wrong", {"config": b"x = 1"}), ("none", {"config": None}):
        compressed("zfp", [stream], **config).add("BLOCKIDS", np.uint32([1, 5]), **OWN).save(name)
    expected = zfpy._decompress(stream, zfpy.type_float, [128], tolerance=2e-15)
    assert_same_bits(fp.open("right").vdf(1).sparse()[1], expected)
    assert_same_bits(fp.open("wrong", sparsity=2e-15).vdf(1).sparse()[1], expected)
    assert "does not fit the tolerance" in refusal("pack", "wrong", "out.zarr")
    assert "--sparsity proton=" in refusal("pack", "none", "out.zarr")
    with pytest.raises(fp.DamagedError, match="sparsity threshold"):
        fp.open("none").vdf(1)
    run("pack", "none", "out.zarr", "--sparsity", "proton=2e-15")


@pytest.mark.parametrize("factor", [0.25, 0.5, 2, 4, 1000])
@pytest.mark.parametrize("name", ["amr2_vdf_zfp", "restart_amr1_zfp", "wid8_f64vdf_zfp"])
def test_a_wrong_tolerance_is_noticed_in_real_files(name, factor):
    path = real(f"vlsv/{name}.vlsv")
    threshold = fp.open(path).population().attrs["sparsity_threshold"]
    population = fp.open(path, sparsity=factor * threshold).population()
    for cell in population.cells:
        with pytest.raises(fp.DamagedError, match="does not fit"):
            population.vdf(cell)


def test_hermite_records():
    rng, speed, drift, shape = np.random.default_rng(0), 2.5, [0.5, -1, 0], (10, 8, 5)
    limits = [-4.5, -3.5, -1.5, 4.5, 3.5, 2.5]
    coefficients = np.float32(rng.normal(size=(5, 5, 5)) * 6)
    coefficients[0, 0, 0] = 40
    record = struct.pack("<i4fQ", 5, speed, *drift, 125) + coefficients.tobytes()
    dataset = fp.open(
        compressed("HERMITE", [record + struct.pack("<6d3Q", *limits, *shape)]).save("in.vlsv")
    )

    def basis(axis):
        z = (np.linspace(limits[axis], limits[axis + 3], shape[axis]) - drift[axis]) / speed
        norms = [math.sqrt(2**n * math.factorial(n) * math.sqrt(math.pi) * speed) for n in range(5)]
        return hermval(z, np.diag(np.reciprocal(norms))) * np.exp(-(z**2))

    expected = np.zeros((12, 8, 8))
    expected[1:11, :, 2:7] = 2e-16 * 10 ** np.einsum(
        "abd,ai,bj,dk", coefficients, *map(basis, range(3))
    )
    expected[expected < 2e-15] = 0
    assert np.count_nonzero(expected) > 20
    np.testing.assert_allclose(dataset.vdf(1).dense(), expected, rtol=1e-6)
    assert_same_bits(dataset.population().coefficients(1), coefficients)
    fp.pack(dataset, "out.zarr")
    assert_same_bits(fp.open("out.zarr").vdf(1).dense(), dataset.vdf(1).dense())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_mlp_records(dtype):
    rng, order, widths = np.random.default_rng(0), 6, [12, 9, 7, 2]
    draws = np.random.RandomState(128).randint(0, 2**32, 36, np.uint32)
    if dtype == np.float32:
        fourier = draws[:18].astype(dtype) / 2**32
        np.testing.assert_allclose(fourier[:3], [0.86663705, 0.89201903, 0.26314485], rtol=1e-7)
    else:
        fourier = (draws[::2] + 2.0**32 * draws[1::2]) / 2.0**64
        assert fourier[0] == pytest.approx(0.892019052958730, 1e-14)
    coordinates = rng.uniform(-1, 1, (128, 3)).astype(dtype)
    layers = [rng.normal(size=(a + 1, b)).astype(dtype) / 2 for a, b in itertools.pairwise(widths)]
    parts = [
        np.uint64([2, 1]),
        np.array([0, 1.5, 0, 2.5]),
        np.zeros(12, dtype),
        coordinates,
        *layers,
    ]
    body = b"".join(part.tobytes() for part in parts) + struct.pack("<IIQIIQ", 9, 77, 64, 4, 77, 0)
    header = np.uint64(
        [42, 48 + len(body), 128, 2, sum(layer.size for layer in layers), dtype().itemsize]
    )
    writer = compressed("MLP", [header.tobytes() + body], (1, 2), dtype().itemsize).drop(
        "BYTESPERCELL"
    )
    writer.add("MLP_ARCH", np.int64(widths[1:-1]), name="proton").parameters(
        FOURIER_ORDER=np.uint64(order)
    )
    dataset = fp.open(writer.save("in.vlsv"))

    phases = 2 * np.pi * coordinates.astype(float) @ fourier.reshape(3, order)
    signal = np.hstack([np.sin(phases), np.cos(phases)])
    for layer in layers:
        output = signal @ layer[:-1] + layer[-1]
        signal = np.maximum(output, 0.01 * output)
    expected = np.where(output >= 0, 2e-15 * 10 ** (output * [1.5, 2.5]), 0)
    for place, cell in enumerate([2, 1]):
        ids, values = dataset.vdf(cell).sparse()
        assert (list(ids[::64] // 64), values.dtype) == ([4, 9], dtype)
        np.testing.assert_allclose(values, expected[:, place], rtol=1e-6)


def change_bytes(change):
    return lambda: Path("in.vlsv").write_bytes(change(EXAMPLE.read_bytes()))


def change_table(tag, change, **attrs):
    def damage():
        writer = Writer.copy_of(EXAMPLE)
        _, values, table_attrs = writer.find(tag, **attrs)
        writer.drop(tag, **attrs).add(tag, change(values), **table_attrs).save("in.vlsv")

    return damage


def claim(text):
    sound = b'arraysize="3038" datasize="4" datatype="float" mesh="fsgrid" name="fg_b"'
    return change_bytes(lambda content: content.replace(sound, sound.replace(b"3038", text)))


DAMAGE = {
    "is truncated: it has": change_bytes(lambda content: content[:300_000]),
    "footer does not end": change_bytes(lambda content: content[:-9]),
    "truncated or damaged": change_bytes(lambda content: content[:-100]),
    "unfinished": change_bytes(lambda content: bytes(16) + content[16:]),
    "too short": change_bytes(lambda content: content[:10]),
    "no footer": change_bytes(lambda content: content[:8] + struct.pack("<Q", 99) + content[16:]),
    "not a VLSV file": change_bytes(lambda content: b"<html>" + content),
    "does not fit in the file: 99999999999": claim(b"99999999999"),
    "does not fit in the file: 6148914691236517206": claim(b"6148914691236517206"),
    "no valid arraysize": claim(b"-1"),
    "3037 rows for 3038 cells": claim(b"3037"),
    "listed twice": change_table("VARIABLE", lambda ids: np.maximum(ids, 2), name="CellID"),
    "no cell 3039": change_table("VARIABLE", lambda ids: ids + 1, name="CellID"),
    "contradicts the sizes": change_table("MESH_DECOMPOSITION", lambda _: np.int32([2, 1, 2])),
    "edges for": change_table("MESH_BBOX", lambda sizes: sizes * 10**6, mesh="SpatialGrid"),
    "not evenly spaced": change_table("MESH_NODE_CRDS_X", np.square, mesh="SpatialGrid"),
    "adds up to": change_table("BLOCKSPERCELL", lambda counts: counts + 2**31),
    "outside the velocity mesh": change_table("BLOCKIDS", lambda ids: ids + 10**6),
    "repeat": change_table("BLOCKIDS", lambda ids: ids * 0),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named(cause):
    DAMAGE[cause]()
    line = refusal("pack", "in.vlsv", "out.zarr")
    assert "in.vlsv" in line
    assert cause in line
    assert [path.name for path in Path().iterdir()] == ["in.vlsv"]


@pytest.mark.parametrize("name", ["multipop_2d_zfp", "amr2_vdf_octree"])
def test_mutations_give_errors_and_never_panics(name):
    content, rng, refused = real(f"vlsv/{name}.vlsv").read_bytes(), np.random.default_rng(0), 0
    footer = struct.unpack("<Q", content[8:16])[0]
    digits = footer + np.flatnonzero(
        np.isin(np.frombuffer(content[footer:], "u1"), list(b"0123456789"))
    )
    records = content.index(
        Writer.copy_of(real(f"vlsv/{name}.vlsv")).find("BLOCKVARIABLE").values.tobytes()
    )
    for trial in range(240):
        mutated = bytearray(content)
        if trial % 2:
            mutated[rng.choice(digits)] = rng.choice(list(b"0123456789"))
        else:
            mutated[rng.choice([0, records]) + rng.integers(900)] = rng.integers(256)
        Path("in.vlsv").write_bytes(mutated)
        try:
            read_everything("in.vlsv")
        except (OSError, ValueError, KeyError):
            refused += 1
    assert refused > 40
