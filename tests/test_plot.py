"""Plots, read back: colours are turned into values again, and compared with the data."""

from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
from PIL import Image
from scipy import ndimage
from support import EXAMPLE, netcdf, real, refusal, run, wave, write_series
from vlsv_writer import Writer

MISSING = (190, 190, 190)
BLUE, ORANGE, GREEN = (31, 119, 180), (255, 127, 14), (44, 160, 44)


def plot(*inputs, options=""):
    run("plot", *inputs, "out.png", "--overwrite", *options.split())
    return np.asarray(Image.open("out.png").convert("RGB")).astype(int)


def parts(picture, like=None):
    """The frame and the colour bar, which are the two tallest things on the page."""
    is_ink = ((picture if like is None else like) != 255).any(-1)
    boxes = ndimage.find_objects(ndimage.label(is_ink)[0])
    boxes.sort(key=lambda box: box[0].start - box[0].stop)
    frame, bar = sorted(boxes[:2], key=lambda box: box[1].start)
    # Their ticks stick out.
    rows, columns = (is_ink[frame].mean(axis) > 0.9 for axis in (1, 0))
    return picture[frame][rows][:, columns][2:-2, 2:-2], picture[bar][:, 5]


def overlay(source, options, more):
    """The pixels of the frame that `more` options change."""
    bare, lined = plot(source, options=options), plot(source, options=f"{options} {more}")
    return (parts(bare)[0] != parts(lined, like=bare)[0]).any(-1)


def fractions(picture, columns, rows):
    """Where each cell's colour is on the bar, indexed [across, up]."""
    frame, bar = parts(picture)
    y, x = (
        ((np.arange(n) + 0.5) / n * side).astype(int)
        for n, side in zip((rows, columns), frame.shape, strict=False)
    )
    colours = frame[y[::-1]][:, x].swapaxes(0, 1)
    places = 1 - np.abs(colours[:, :, None] - bar).sum(-1).argmin(-1) / len(bar)
    return np.where((colours == MISSING).all(-1), np.nan, places)


def spread(values):
    return (values - np.nanmin(values)) / (np.nanmax(values) - np.nanmin(values))


def assert_shows(picture, expected):
    np.testing.assert_allclose(fractions(picture, *expected.shape), expected, atol=0.015)


@pytest.mark.parametrize("stored", [False, True])
def test_slices_and_scales(stored):
    source, ds = EXAMPLE, fp.open(EXAMPLE)
    if stored:
        fp.pack(EXAMPLE, source := "out.zarr")
    rho, vz = ds["proton/vg_rho"][:, 0], ds["proton/vg_v"][:, 0, :, 2]
    is_inner = np.isin(ds["vg_boundarytype"][:, 0], [0, 2, 5])
    assert_shows(
        plot(source, options="--var proton/vg_rho"), spread(np.where(is_inner, np.nan, rho))
    )
    assert_shows(
        plot(source, options="--var proton/vg_rho --scale log --no-mask"),
        spread(np.log(np.where(rho, rho, np.nan))),
    )
    assert_shows(
        plot(source, options="--var proton/vg_v --component z --no-mask --scale diverging"),
        0.5 + vz / np.abs(vz).max() / 2,
    )
    strength = np.linalg.norm(ds["vg_b_vol"][30:48, 0], axis=-1)
    options = "--var vg_b_vol --slice x=-8e7:1e8 --min 1e-9 --max 1e-7 --size 900,900 --no-mask"
    assert_shows(
        picture := plot(source, options=options), (np.log10(strength).clip(-9, -7) + 9) / 2
    )
    assert picture.shape == (900, 900, 3)


def test_a_spectrogram_has_the_energy_flux_of_each_step():
    series = write_series(3)
    for step, path in enumerate(series):
        writer = Writer.copy_of(path)
        writer.find("BLOCKVARIABLE").values[...] *= 3**step
        writer.save(path)
    edges = np.geomspace(200, 8000, 7)
    found = fp.open(series).spectrogram("15RE,0,0", "energy", edges, subdivisions=3)
    energy_flux = found.flux * np.sqrt(edges[1:] * edges[:-1])
    options = f"--vdf 15RE,0,0 --spectrum energy --edges {','.join(map(str, edges))}"
    assert_shows(plot(*series, options=f"{options} --keogram"), spread(np.log(energy_flux)))

    run("plot", series[0], "angles.svg", "--vdf", "15RE,0,0", "--spectrum", "pitch-angle")
    assert "pitch angle" in Path("angles.svg").read_text()
    assert "--spectrum" in refusal("plot", EXAMPLE, "f.png", "--cell", "1", "--bins", "3", status=2)


def test_a_store_without_boundary_types_is_masked_by_its_configuration():
    fp.pack(real("vlsv/polar_f64.vlsv"), "rho.zarr", variables=["proton/vg_rho"])
    rho = fp.open("rho.zarr")["proton/vg_rho"]
    x, z = np.meshgrid(rho.grid.centres(0), rho.grid.centres(2), indexing="ij")
    assert_shows(plot("rho.zarr"), spread(np.where(np.hypot(x, z) < 5e7, np.nan, rho[:, 0])))


def test_arrays_with_coordinates_markers_and_packing():
    values = wave((3, 20, 30)) + 300
    values[1, 2, 3], values[1, 5, 6] = np.nan, 9.97e36
    air = xr.DataArray(
        values,
        {"level": [10, 20, 30], "lat": np.linspace(90, -90, 20), "lon": np.arange(30.0)},
        name="air",
    )
    expected = spread(np.where(values > 1e30, np.nan, values)[1, ::-1].T)
    air.to_netcdf("air.nc")
    assert_shows(plot("air.nc", options="--slice level=21"), expected)
    packing = {"dtype": "i2", "scale_factor": -0.02, "add_offset": 300, "_FillValue": -32768}
    air.where(air < 1e30).to_netcdf("packed.nc", encoding={"air": packing})
    assert_shows(plot("packed.nc"), expected)


def test_uneven_depths_point_down_and_times_are_dates():
    values = wave((3, 4, 6))
    depth = ("depth", [50.0, 150.0, 350.0, 750.0], {"units": "m", "positive": "down"})
    time = ("time", [31.0, 59.0, 90.0], {"units": "days since 2000-01-01", "calendar": "noleap"})
    path = netcdf("sea.nc", time=time, depth=depth, salt=("time depth x", values, {}))
    # The faces are at 0, 100, 250, 550 and 950 m, so each of 19 rows is within one cell.
    rows = np.repeat(values[1], [2, 3, 6, 8], axis=0)
    options = "--var salt --scale linear --slice time=2000-03-01"
    assert_shows(plot(path, options=options), spread(rows[::-1].T))

    run("plot", path, "out.svg", "--var", "salt", "--slice", "depth=0.3km")
    for text in "depth = 350 m", ">2000-03-01<":
        assert text in Path("out.svg").read_text()


def test_a_large_plane_is_thinned():
    np.save(
        "large.npy", np.add.outer(np.arange(3000) // 300 * 10, np.arange(4000) // 400).astype("u1")
    )
    assert_shows(
        plot("large.npy", options="--size 600,500"), spread(np.arange(100.0).reshape(10, 10).T)
    )


def test_outlines_follow_the_levels():
    path = real("vlsv/amr3.vlsv")
    ds, drawn = fp.open(path), overlay(path, "--var proton/vg_rho --slice z=5.1e7", "--outlines")
    ids = ds["CellID"][:, :, np.abs(ds.grid("fsgrid").centres(2) - 5.1e7).argmin()]
    levels = ds.cell_levels(ids.ravel()).reshape(ids.shape).T[::-1]
    levels = ndimage.zoom(
        levels, np.divide(drawn.shape, levels.shape), order=0, grid_mode=True, mode="nearest"
    )
    borders = ndimage.morphological_gradient(levels, 3) > 0
    assert borders.sum() > 2000
    for one, other in (borders, drawn), (drawn, borders):
        assert ndimage.binary_dilation(one, iterations=5)[other].all()


def test_field_lines_follow_b():
    writer = Writer.copy_of(EXAMPLE)
    writer.find("VARIABLE", name="vg_b_vol").values[...] = [1, 5, 1]
    drawn = overlay(writer.save("b.vlsv"), "--var vg_rank", "--field-lines")
    assert (drawn[:-40, 40:] & drawn[40:, :-40]).sum() > 0.7 * drawn.sum() > 1000


def test_distributions():
    vdf = fp.open(EXAMPLE).vdf(1604)
    dense = vdf.dense().astype(float)
    blocks = np.argwhere(dense) // 4
    dense = dense[
        tuple(
            slice(4 * low, 4 * high + 4)
            for low, high in zip(blocks.min(0), blocks.max(0), strict=True)
        )
    ]
    summed = dense.sum(1)
    assert_shows(
        plot(EXAMPLE, options="--vdf 1e8,0,0 --integrate vy --scale linear"), spread(summed)
    )
    cut = dense[:, :, 22 - 4 * blocks[:, 2].min()]
    expected = (np.log10(np.where(cut > 0, cut, np.nan)).clip(-17, -11) + 17) / 6
    assert_shows(
        plot(EXAMPLE, options="--cell 1604 --slice vz=1 --min 1e-17 --max 1e-11"), expected
    )


def test_a_distribution_in_other_frames():
    vdf = fp.open(EXAMPLE).vdf(1604)
    options = "--cell 1604 --scale linear --frame "
    summed = vdf.field("field-aligned")[...].sum(2)
    assert_shows(plot(EXAMPLE, options=options + "field-aligned"), spread(summed))
    # The bulk flow is at -600 km/s, so only in the plasma's frame does this slice have the peak.
    plasma = vdf.field("plasma")
    layer = plasma[np.abs(plasma.grid.centres(0)).argmin()]
    row, column = np.unravel_index(layer.argmax(), layer.shape)
    vy, vz = (plasma.grid.centres(axis)[[at - 2, at + 2]] for axis, at in ((1, row), (2, column)))
    cuts = f" --slice vx=0 --slice vy={vy[0]}:{vy[1]} --slice vz={vz[0]}:{vz[1]} --min 0"
    expected = layer[row - 2 : row + 3, column - 2 : column + 3] / layer.max()
    assert_shows(
        plot(EXAMPLE, options=options + "plasma" + cuts + f" --max {layer.max()}"), expected
    )


def curve(picture, colour):
    """A curve's height at each column of the frame, from 0 to 1."""
    rows, columns = np.nonzero((picture == colour).all(-1))
    is_ink = picture.max(-1) < 140
    (left, *_, right), (top, *_, bottom) = (
        np.flatnonzero(is_ink.mean(axis) > 0.5) for axis in (0, 1)
    )
    return lambda x: (
        (bottom - np.median(rows[abs(columns - (left + x * (right - left))) < 2])) / (bottom - top)
    )


def test_lines_and_time_series():
    b = fp.open(EXAMPLE)["vg_b_vol"]
    along = plot(
        EXAMPLE, options="--var vg_b_vol --from 1e8,0,0 --to 2e8,0,0 --min -5e-9 --max 5e-9"
    )
    row = plot(
        EXAMPLE, options="--var vg_b_vol --slice z=0 --slice x=1e8:2e8 --min -5e-9 --max 5e-9"
    )
    for picture in along, row:
        for x in 0.05, 0.55:
            heights = [curve(picture, colour)(x) for colour in (BLUE, ORANGE, GREEN)]
            np.testing.assert_allclose(
                heights, 0.5 + b.at([1e8 + x * 1e8, 0, 0]).ravel() / 1e-8, atol=0.005
            )
    series = curve(
        plot(*write_series(3), options="--var fg_b --component magnitude --at 2e8,0,0 --min 0"),
        BLUE,
    )
    np.testing.assert_allclose([series(0.25), series(0.75)], [1.5 / 3, 2.5 / 3], atol=0.005)


def test_a_step_of_a_series():
    options = "--var fg_b --min 0 --max 2e-8 --scale linear "
    by_time, by_number = (
        plot(*write_series(3), options=options + choice)
        for choice in ("--slice time=1.8", "--step 2")
    )
    assert (by_time == by_number).all()
    assert (parts(by_time)[0] == parts(plot("bulk.2.vlsv", options=options))[0]).all()
    assert (parts(by_time)[0] != parts(plot("bulk.1.vlsv", options=options))[0]).any()


def test_the_error_of_a_store():
    fp.pack(EXAMPLE, "out.zarr", rel_value=1e-3)
    found, exact = (
        fp.open(path)["fg_b"][:, 0, :, 2].astype(float) for path in ("out.zarr", EXAMPLE)
    )
    options = (
        f"--var fg_b --component z --against {EXAMPLE} --relative --scale diverging --max 1e-3"
    )
    assert_shows(plot("out.zarr", options=options), 0.5 + (found - exact) / np.abs(exact) / 2e-3)


def test_the_ionosphere_has_noon_up_and_dusk_to_the_left():
    writer = Writer.copy_of(real("vlsv/ionosphere_amr1.vlsv"))
    x, y, z = writer.find("MESH_NODE_CRDS", mesh="ionosphere").values.T
    writer.find("VARIABLE", name="ig_fac").values[:, 0] = np.sign(z) * (x + 0.5 * y)
    for hemisphere, sign in ("north", 1), ("south", -1):
        picture = plot(
            writer.save("tilted.vlsv"), options=f"--var ig_fac --hemisphere {hemisphere}"
        )
        redness = (picture[..., 0] - picture[..., 2])[:, : picture.shape[1] - 270] * sign
        down, right = np.subtract(
            ndimage.center_of_mass(redness > 60), ndimage.center_of_mass(redness < -60)
        )
        assert down < 0
        assert right / down == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("", 2, "--var"),
        ("--var vg_bta", 1, "vg_beta"),
        ("--var fg_b --slice w=0", 1, "axis"),
        ("--var fg_b --slice x=1e10", 1, "outside"),
        ("--var fg_b --slice x=0 --slice z=0", 2, "single value"),
        ("--var fg_b --scale log --min 0", 2, "positive"),
        ("--var fg_b --at 0,0,0", 2, "one time only"),
        ("--var fg_b --size 10,10", 2, "200 to 8000"),
        ("--var fg_b --field-lines=vg_rank", 2, "not a vector"),
        ("--cell 1", 1, "nearest"),
        ("--var fg_b --min 1nT --units T", 2, "not both"),
        ("--var vg_beta --max 1nT", 2, "no units"),
        ("--var fg_b --length-units mile", 2, "none of m, km, RE"),
        ("--var fg_b --from 1RE,0,0 --to 1RE,0,0", 2, "different ends"),
        ("--var fg_b --from 0,0,0 --to 1e3RE,0,0", 1, "outside"),
        ("--var fg_b --slice z=0 --field-lines", 2, "need a map"),
        ("--var fg_b --contours --level-count 100000", 2, "2 to 1000"),
        ("--var fg_b --movie", 2, "one time only"),
        ("--var fg_b --width 2cm", 2, "too small"),
    ],
)
def test_refusals_leave_nothing(options, status, cause):
    assert cause in refusal("plot", EXAMPLE, "out.png", *options.split(), status=status)
    assert not list(Path().iterdir())


def test_a_forgotten_output_harms_no_input():
    assert ".png" in refusal("plot", *write_series(2), "--var", "fg_b", "--overwrite", status=2)
