"""Interpolation, resampling and packing on meshes whose right answers are known."""

import itertools
import json
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
from support import EXAMPLE, assert_same_bits, assert_within, files, refusal, run
from vlsv_writer import Writer, refine

pytestmark = pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")
SHAPE, EXTENT = (8, 6, 5), np.array([-8.0, 0, 10, 8, 6, 25])
LOW, SIZE = EXTENT[:3], EXTENT[3:] - EXTENT[:3]
SLOPES = np.array([[2.0, -3, 0.5], [1, 1, 1], [0, 4, -1]])


def linear(points):
    return points @ SLOPES + 7


def write(path, centre=0.5, deepest=3, time=0.0, **fields):
    def near_centre(centres, level):
        return np.linalg.norm(centres - centre, axis=1) < 0.3 / 2**level

    ids, _, centres = refine(SHAPE, deepest, near_centre)
    order = np.random.default_rng(0).permutation(len(ids))
    points = LOW + centres[order] * SIZE
    writer = Writer().spatial_grid(SHAPE, EXTENT, ids[order], deepest).parameters(time=time)
    defaults = {"vg_v": linear, "vg_noise": lambda at: np.random.default_rng(1).random(len(at))}
    for name, make in (defaults | fields).items():
        writer.variable(name, make(points))
    return writer.save(path)


@pytest.fixture(params=["file", "store"])
def dataset(request):
    write("in.vlsv", vg_rank=lambda at: np.floor(at[:, 0]))
    if request.param == "store":
        fp.pack("in.vlsv", "out.zarr")
    return fp.open("in.vlsv" if request.param == "file" else "out.zarr")


def interior_points(count):
    return LOW + np.random.default_rng(2).uniform(0.11, 0.89, (count, 3)) * SIZE


def test_linear_functions_are_exact_across_levels(dataset):
    points = np.concatenate([interior_points(300), LOW + SIZE / 2 + interior_points(300) % 1.5])
    assert set(dataset.cell_levels(dataset.cells_at(points))) == {0, 1, 2, 3}
    np.testing.assert_allclose(dataset["vg_v"].at(points, "linear"), linear(points), atol=1e-11)


def test_nearest_is_the_cell_that_holds_the_point(dataset):
    for points in interior_points(2), interior_points(500), np.array([LOW, LOW + SIZE]):
        cells = dataset.cells_at(points)
        half = SIZE / SHAPE / 2.0 ** (dataset.cell_levels(cells)[:, None] + 1)
        assert (np.abs(dataset.cell_centres(cells) - points) <= half + 1e-12).all()
        np.testing.assert_allclose(
            dataset["vg_v"].at(points), linear(dataset.cell_centres(cells)), atol=1e-12
        )


def test_components_and_magnitude(dataset):
    vectors, ids = dataset["vg_v"], dataset.cell_ids
    assert_same_bits(vectors.component(1)[5:40, :, 20], vectors[5:40, :, 20, 1])
    assert_same_bits(vectors.component(2).cells(ids), vectors.cells(ids)[:, 2])
    np.testing.assert_allclose(vectors.magnitude()[:, 24], np.linalg.norm(vectors[:, 24], axis=-1))


def test_conservative_resampling_keeps_the_integral_and_trilinear_the_slope(dataset):
    noise = dataset["vg_noise"]
    total = (noise.leaves()[...] / 8.0 ** dataset.cell_levels(dataset.cell_ids)).sum() / np.prod(
        SHAPE
    )
    for shape in (1, 1, 1), (7, 11, 3), (70, 13, 41):
        assert noise.resampled(fp.Grid(shape, EXTENT))[...].mean() == pytest.approx(total, 1e-12)
    np.testing.assert_allclose(noise.resampled(0.25)[...], noise.at_level(1)[...], rtol=1e-12)

    inner = fp.Grid((9, 70, 4), [-5, 1, 13, 6, 5, 22])
    points = np.stack(np.meshgrid(*map(inner.centres, range(3)), indexing="ij"), -1)
    np.testing.assert_allclose(
        dataset["vg_v"].resampled(inner, "trilinear")[...], linear(points), atol=1e-11
    )
    beyond = noise.resampled(fp.Grid((4, 1, 1), [-12, 0, 10, 36, 6, 25]))[:, 0, 0]
    assert list(np.isnan(beyond)) == [False, False, True, True]


def test_categories_are_neither_averaged_nor_lossy(dataset):
    assert set(np.unique(dataset["vg_rank"].at_level(0)[...])) <= set(range(-8, 8))
    with pytest.raises(ValueError, match="categories"):
        dataset["vg_rank"].at([0, 3, 15], "linear")
    assert fp.pack(dataset, "lossy.zarr", abs=100).variables["vg_rank"].bound == "lossless"


def test_a_wrong_cell_point_or_name_is_named(dataset):
    refined = 1 + 4 + 8 * (3 + 6 * 2)
    with pytest.raises(KeyError, match=f"no cell {refined}: cell [0-9]+ is at its place"):
        dataset["vg_v"].cells([1, refined])
    with pytest.raises(KeyError, match="no cell 0"):
        dataset["vg_v"].cells(0)
    with pytest.raises(ValueError, match="outside the box"):
        dataset["vg_v"].at([9, 3, 15])
    with pytest.raises(KeyError, match='did you mean "vg_noise"'):
        dataset["noise"]
    with pytest.raises(IndexError, match="levels 0 to 3"):
        dataset["vg_v"].at_level(4)


@pytest.mark.parametrize("form", ["file", "store"])
def test_interpolation_respects_the_staggering(form):
    corners = LOW + np.moveaxis(np.indices(SHAPE), 0, -1) * SIZE / SHAPE
    half = SIZE / SHAPE / 2

    def sampled(offsets):
        return np.stack(
            [linear(corners + half * offset)[..., axis] for axis, offset in enumerate(offsets)], -1
        )

    fields = {
        "fg_b": sampled(1 - np.eye(3)),
        "fg_e": sampled(np.eye(3)),
        "fg_b_vol": linear(corners + half),
    }
    Writer().spatial_grid(SHAPE, EXTENT, range(1, 241)).fsgrid(EXTENT, (3, 2, 2), **fields).save(
        "in.vlsv"
    )
    fp.pack("in.vlsv", "out.zarr")
    dataset, points = fp.open("in.vlsv" if form == "file" else "out.zarr"), interior_points(200)
    points = points[((points - LOW) / SIZE < 0.8).all(1)]
    for name in fields:
        np.testing.assert_allclose(dataset[name].at(points, "linear"), linear(points), atol=1e-12)
        np.testing.assert_allclose(
            dataset[name].component(1).at(points, "linear"), linear(points)[:, 1], atol=1e-12
        )
        np.testing.assert_allclose(
            dataset[name].cell_centred()[:-1, :-1, :-1],
            fields["fg_b_vol"][:-1, :-1, :-1],
            atol=1e-12,
        )


def test_periodic_axes_wrap():
    writer = Writer().spatial_grid((4, 1, 1), [0, 0, 0, 4, 1, 1], [1, 2, 3, 4], periodic="yes")
    values = fp.open(writer.variable("vg_rho", [1.0, 2, 3, 9]).save("in.vlsv"))["vg_rho"]
    assert list(values.at([[0, 0, 0], [4.5, 7, 0], [-0.25, 0, 0]], "linear")) == [5, 1, 7]


def test_a_nan_cell_stays_distinct_from_one_that_does_not_exist():
    write("in.vlsv", vg_holes=lambda at: np.where(at[:, 0] > 0, np.nan, at[:, 1]))
    fp.pack("in.vlsv", "out.zarr", abs=0.01)
    assert_within(
        fp.open("out.zarr")["vg_holes"][...], fp.open("in.vlsv")["vg_holes"][...], "abs", 0.01
    )
    finer = xr.open_zarr("out.zarr", group="vg/cells", chunks=None)["vg_holes"]
    centres = fp.open("in.vlsv").cell_centres(finer["cell_id"].values)
    assert np.array_equal(finer.isnull(), centres[:, 0] > 0)
    assert 0 < finer.isnull().sum() < finer.size


def test_cost_follows_the_cells_and_not_the_finest_grid():
    def at_one_point(centres, level):
        return (np.abs(centres - 0.3141) < 0.5 / (np.array(SHAPE) << level)).all(1)

    ids, _, centres = refine(SHAPE, 10, at_one_point)
    Writer().spatial_grid(SHAPE, EXTENT, ids, 10).variable("vg_v", linear(centres)).save("in.vlsv")
    fp.pack("in.vlsv", "out.zarr")
    stored = fp.open("out.zarr")["vg_v"]
    assert stored.size > 7e11
    assert sum(map(len, files("out.zarr").values())) < 3e6
    assert_same_bits(stored.leaves()[...], linear(centres)[np.argsort(ids)])
    assert_same_bits(
        stored[2560:2590, 1929, 1608], fp.open("in.vlsv")["vg_v"][2560:2590, 1929, 1608]
    )
    assert set(fp.verify("out.zarr", "in.vlsv").values()) == {0}


def test_a_series_whose_refinement_moves():
    Path("run").mkdir()
    paths = [write(f"run/{9 - step}.vlsv", 0.3 + 0.2 * step, time=float(step)) for step in range(3)]
    fp.pack("run", "out.zarr", rel_range=1e-4)
    fp.verify("out.zarr", paths)
    stored = fp.open("out.zarr")
    assert stored["vg_v"].dims == ("time", "x", "y", "z", "component_3")
    assert stored["vg_v"].at(interior_points(5)).shape == (3, 5, 3)
    for step, source in enumerate(map(fp.open, paths)):
        assert list(stored.step(step).cell_ids) == list(source.cell_ids)
        assert stored.step(step).attrs["time"] == step
        assert_within(stored["vg_noise"][step], source["vg_noise"][...], "rel_range", 1e-4)


def test_files_that_are_not_one_series_are_refused():
    first = write("a.vlsv")
    assert "both have the time" in refusal("info", first, write("same.vlsv"))
    assert "meshes differ" in refusal("info", first, write("deeper.vlsv", deepest=2, time=1.0))


def test_a_variable_that_a_step_lacks_is_missing_there():
    more = write("more.vlsv", time=1.0, vg_extra=linear)
    run("pack", write("a.vlsv"), more, "out.zarr")
    stored = fp.open("out.zarr")["vg_extra"]
    assert np.isnan(stored[0]).all()
    assert np.array_equal(stored[1], fp.open(more)["vg_extra"][...])


def test_var_says_what_was_left_out():
    output = run("pack", EXAMPLE, "out.zarr", "--var", "fg_b", "--var", "vdf/proton").stdout
    assert "left out: CellID, fg_boundarytype, fg_e" in output
    stored = json.loads(run("info", "out.zarr", "--json").stdout)
    assert [entry["name"] for entry in stored["variables"] + stored["populations"]] == [
        "fg_b",
        "proton",
    ]
    assert "proton/vg_rho" in refusal("pack", EXAMPLE, "other.zarr", "--var", "rho")


def test_a_range_bound_never_exceeds_the_sparsity_threshold():
    source = fp.open(EXAMPLE)
    fp.pack(source, "out.zarr", rel_range=1e-2)
    stored = fp.open("out.zarr")
    for cell in source.population().cells:
        assert_within(stored.vdf(cell).dense(), source.vdf(cell).dense(), "abs", 1e-15)


def test_probe_along_a_line():
    write("in.vlsv", **{"=cmd": linear})
    call = "--from", "-4,2,14", "--to", "4,4,20", "--points", 5, "--method", "linear"
    heading, *rows = run("probe", "in.vlsv", "--var", "=cmd", *call).stdout.splitlines()
    assert heading == "time,x,y,z,'=cmd[0],'=cmd[1],'=cmd[2]"
    table = np.array([row.split(",") for row in rows], float)
    np.testing.assert_allclose(table[:, 1:4], np.linspace([-4, 2, 14], [4, 4, 20], 5))
    np.testing.assert_allclose(table[:, 4:], linear(table[:, 1:4]))
    assert "outside the box" in refusal("probe", "in.vlsv", "--var", "vg_v", "--at", "99,1,11")


@pytest.mark.parametrize(
    ("parts", "evidence"),
    list(
        itertools.product(
            [(1, 1, 1), (3, 1, 2), (2, 3, 1), (1, 5, 4), (7, 2, 3)], ["stored", "list"]
        )
    ),
)
def test_fsgrid_under_any_decomposition(parts, evidence):
    values = np.random.default_rng(0).random((16, 12, 10, 3), np.float32)
    writer = Writer().spatial_grid(SHAPE, EXTENT, range(1, 241), 1)
    field = fp.open(writer.fsgrid(EXTENT, parts, evidence, fg_b=values).save("in.vlsv"))["fg_b"]
    for key in np.s_[...], np.s_[3:14, 5, 2:9, 1:], np.s_[::-3, :, 9]:
        assert_same_bits(field[key], values[key])
        assert_same_bits(field.read(key, order="C"), values[key])


def test_a_decomposition_is_never_guessed():
    def without_evidence(shape, parts):
        writer = Writer().spatial_grid(shape, EXTENT, range(1, np.prod(shape) + 1))
        values = np.random.default_rng(0).random(shape)
        return fp.open(writer.fsgrid(EXTENT, parts, None, fg_rhom=values).save("in.vlsv")), values

    dataset, values = without_evidence((7, 4, 6), (2, 1, 1))
    assert_same_bits(dataset["fg_rhom"][...], values)
    dataset, _ = without_evidence((4, 4, 4), (2, 1, 1))
    assert len(dataset["CellID"].leaves()) == 64
    with pytest.raises(fp.DamagedError, match="does not say how fsgrid was decomposed"):
        dataset["fg_rhom"]
