"""`Field.plot`: what matplotlib is given, against NumPy, SciPy's constants and contourpy."""

import io
import re
import subprocess
import sys

import contourpy
import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
from matplotlib import colors, mathtext
from matplotlib.figure import Figure
from scipy import constants, spatial
from support import EXAMPLE, ROOT, real, wave, write_series
from vlsv_writer import Writer

RE = 6.3712e6


def plot(field, **options):
    return field.plot(Figure().subplots(), **options)


def shown(drawn):
    """A map's values, indexed [across, up]."""
    return np.ma.filled(drawn.image.get_array(), np.nan).T


def points_of(drawn, kind):
    return np.concatenate([path.vertices for path in drawn.marks[kind][0].get_paths()])


def masked(ds, values):
    """A plane of the example without its inner boundary."""
    return np.where(np.isin(ds["vg_boundarytype"][:, 0], [0, 2, 5]), np.nan, values)


@pytest.mark.parametrize("stored", [False, True])
def test_a_map_is_in_customary_units_without_the_inner_boundary(stored):
    ds = fp.open(EXAMPLE)
    expected = masked(ds, ds["vg_b_vol"][:, 0, :, 2] / constants.nano)
    assert 0 < np.isnan(expected).sum() < 100
    if stored:
        fp.pack(EXAMPLE, "out.zarr")
        ds = fp.open("out.zarr")
    drawn = plot(ds["vg_b_vol"], component="z", scale="diverging")
    np.testing.assert_allclose(shown(drawn), expected, rtol=1e-6)
    assert drawn.image.norm.vmax == pytest.approx(np.nanmax(np.abs(expected)))
    extent = np.divide(ds.grid().extent, RE)
    assert drawn.image.get_extent() == pytest.approx(extent[[0, 3, 2, 5]])
    assert drawn.ax.get_aspect() == pytest.approx(1)
    assert drawn.ax.get_xlabel() == r"$x$ (R$_\mathrm{E}$)"
    assert drawn.colorbar.ax.get_ylabel() == r"$B_\mathrm{z}$ (nT)"


def test_other_masks():
    ds = fp.open(EXAMPLE)
    assert not np.isnan(shown(plot(ds["vg_b_vol"], mask=False))).any()
    x, y, z = np.ix_(*(ds.grid().centres(axis) for axis in range(3)))
    is_near = np.sqrt(x**2 + y**2 + z**2)[:, 0] < 12 * RE
    drawn = plot(ds["vg_b_vol"], mask="12RE", field_lines=True)
    assert (np.isnan(shown(drawn)) == is_near).all()
    assert np.hypot(*points_of(drawn, "field lines").T).min() > 11
    (curve,) = plot(ds["vg_pressure"], z=0, mask=12 * RE).curves
    assert (np.isnan(curve.get_ydata()) == is_near[:, np.searchsorted(z.ravel(), 0)]).all()


def test_each_unit_in_the_docs_has_its_size():
    bases = {"RE": RE, "amu": constants.atomic_mass, "e": constants.e, "G": 1e-4, "g": 1e-3}
    bases |= dict.fromkeys(["T", "V", "A", "m", "s", "Pa", "K", "W", "Wb", "S"], 1)
    prefixes = {
        "p": 1e-12,
        "n": 1e-9,
        "u": 1e-6,
        "m": 1e-3,
        "c": 1e-2,
        "h": 1e2,
        "k": 1e3,
        "M": 1e6,
    }

    def size_of(units, stored):
        known = bases | {"eV": constants.e / (constants.k if stored == "K" else 1)}
        size = 1
        for sign, name, power in re.findall(r"(/?)([A-Za-z]+)\^?(-?\d*)", units):
            one = known.get(name) or prefixes[name[0]] * known[name[1:]]
            size *= one ** (int(power or 1) * (-1 if sign else 1))
        return size

    page = (ROOT / "docs/reference/figures.md").read_text()
    rows = page.partition("| Stored |")[2].partition("\n\n")[0].splitlines()[2:]
    assert len(rows) > 15
    rho = fp.open(EXAMPLE)["proton/vg_rho"]
    ax = Figure().subplots()
    for stored, *others in (re.findall("`(.*?)`", row) for row in rows):
        ones = rho.with_values(np.ones(rho.leaves().shape), {"units": stored})
        for wanted, units in [(None, others[0]), *zip(others, others, strict=True)]:
            (curve,) = ones.plot(ax, z=0, units=wanted).curves
            assert curve.get_ydata()[0] * size_of(units, stored) == pytest.approx(1), units


def test_other_data_keeps_its_units_and_coordinates():
    values = wave((20, 30)) + 300
    coordinates = {"lat": np.linspace(57, 0, 20), "lon": np.arange(30.0)}
    xr.DataArray(values, coordinates, name="air$", attrs={"units": "K"}).to_netcdf("air.nc")
    air = fp.open("air.nc")["air$"]
    drawn = plot(air, lon=(4.6, 9.4))
    np.testing.assert_array_equal(shown(drawn), values[::-1, 5:10].T)
    assert drawn.ax.get_ylim() == pytest.approx((-1.5, 58.5))
    assert drawn.colorbar.ax.get_ylabel() == r"air\$ (K)"
    assert shown(plot(air, units="eV")).max() == pytest.approx(values.max() / 11604.518)


def test_an_array_with_a_time_axis_has_keograms_and_frames():
    values = wave((3, 4, 5))
    times = ("valid_time", [0.0, 1.0, 5.0], {"units": "days since 2001-01-01"})
    array = xr.DataArray(values, {"valid_time": times}, ["valid_time", "lat", "lon"], "air")
    array.to_netcdf("air.nc")
    air = fp.open("air.nc")["air"]
    drawn = plot(air, lat=2, keogram=True)
    np.testing.assert_array_equal(shown(drawn), values[:, 2])
    assert drawn.ax.get_xlim() == (0, 5)
    frames = air.plot_frames(Figure().subplots(), valid_time=(1, 5), contours=-air)
    np.testing.assert_array_equal([shown(drawn).T for drawn in frames], values[1:])
    drawn = plot(air, step=-1)
    np.testing.assert_array_equal(shown(drawn).T, values[-1])
    assert drawn.ax.get_title().endswith("= 2001-01-06")


def test_a_cut_takes_the_level_that_xarray_takes():
    coordinates = {
        "time": np.array(["2001-01-01", "2001-02-01", "2001-03-01"], "M8[ns]"),
        "depth": ("depth", [0.5, 2.0, 5.0, 12.0, 30.0, 80.0], {"positive": "down"}),
        "x": np.arange(4.0),
    }
    salt = xr.DataArray(wave((3, 6, 4)), coordinates, ["time", "depth", "x"], "salt")
    salt.to_netcdf("sea.nc")
    field = fp.open("sea.nc")["salt"]

    drawn = plot(field, depth=5)
    np.testing.assert_array_equal(shown(drawn).T, salt.sel(depth=5))
    ticks = {text.get_text(): text.get_position()[1] for text in drawn.ax.get_yticklabels()}
    assert ticks["2001-02"] == 31
    np.testing.assert_array_equal(shown(plot(field, depth="#5")).T, salt.isel(depth=5))

    drawn = plot(field, time=np.datetime64("2001-02-03"))
    np.testing.assert_array_equal(shown(drawn).T, salt.sel(time="2001-02-01"))
    assert drawn.image.get_coordinates()[:, 0, 1].tolist() == [-0.25, 1.25, 3.5, 8.5, 21, 55, 105]
    assert drawn.ax.get_ylim() == (105, -0.25)
    assert drawn.ax.get_title() == "time = 2001-02-01"

    drawn = plot(field, x=1, keogram=True)
    np.testing.assert_array_equal(shown(drawn), salt.sel(x=1))
    assert drawn.ax.get_ylim() == (105, -0.25)
    (curve,) = plot(field, x=1, time="#0").curves
    np.testing.assert_array_equal(curve.get_xdata(), salt.depth)


def test_contours_are_contourpys():
    ds = fp.open(EXAMPLE)
    x, z = (ds.grid().centres(axis) / RE for axis in (0, 2))
    bz = masked(ds, ds["vg_b_vol"][:, 0, :, 2].astype(float) * 1e9)
    oracle = contourpy.contour_generator(x, z, np.ma.masked_invalid(bz.T), corner_mask=False)
    for level in -4, 0:
        options = {"contours": "vg_b_vol", "contour_component": "z", "levels": [f"{level}nT"]}
        drawn = plot(ds["proton/vg_rho"], **options)
        expected = oracle.lines(level)
        assert len(drawn.marks["contours"][0].get_paths()) == len(expected) > 0
        found = points_of(drawn, "contours")
        distances = spatial.distance.cdist(found, np.concatenate(expected))
        assert max(distances.min(0).max(), distances.min(1).max()) < 1e-6


def test_contours_on_a_refined_mesh_have_no_steps():
    ds = fp.open(real("vlsv/amr3.vlsv"))
    centres = ds.cell_centres(ds.cell_ids)
    slope = ds["proton/vg_rho"].with_values(centres[:, 0] + 2 * centres[:, 1])
    middle = np.reshape(ds.grid().extent, (2, 3)).mean(0)
    drawn = plot(slope, contours=True, levels=[middle[0] + 2 * middle[1]], length_units="m")
    x, y = (points_of(drawn, "contours") - middle[:2]).T
    # The box is periodic, so the slope jumps back at its sides.
    is_inner = (np.abs(x) < 0.7 * np.abs(x).max()) & (np.abs(y) < 0.7 * np.abs(y).max())
    assert is_inner.sum() > 20
    assert np.abs(x + 2 * y)[is_inner].max() < 1e-6 * np.abs(x).max()


def test_arithmetic_keeps_its_place_and_its_mask():
    run = fp.open(write_series(3))
    b = run["fg_b"]
    expected = shown(plot(b, step=2, component=0, units="T"))
    assert np.isnan(expected).any()
    for drawn in (
        plot(b * 2 - b.at_step(2), step=-1, component=0),
        plot(-b.at_step(2) + 2 * b, time=2, component=0),
        plot((b.at_step(2) * 1).component(0)),
    ):
        np.testing.assert_allclose(shown(drawn), expected)
        assert drawn.ax.get_title().endswith("= 2 s")


@pytest.mark.parametrize("stored", [False, True])
def test_a_keogram_stacks_a_line_through_time(stored):
    series = write_series(3)
    Writer.copy_of(series[2]).drop("PARAMETER", name="time").parameters(time=5.0).save("late.vlsv")
    source = [*series[:2], "late.vlsv"]
    if stored:
        fp.pack(source, source := "run.zarr", variables=["fg_b"])
    b = fp.open(source)["fg_b"]
    drawn = plot(b, line=("30RE,0,0", ("10RE", 0, 0)), component="z", keogram=True)
    corners = drawn.image.get_coordinates()
    assert corners[0, :, 0].tolist() == [-0.5, 0.5, 3, 7]
    x = (corners[1:, 0, 1] + corners[:-1, 0, 1]) / 2
    assert (x[0], x[-1]) == pytest.approx((10, 30), abs=0.01)
    expected = b.cell_centred().at(np.outer(x, [RE, 0, 0]))[..., 2] * 1e9
    np.testing.assert_allclose(shown(drawn), expected)

    by_cells = plot(b, z=0, time=(0, 1), keogram=True, mask=False)
    row = np.searchsorted(b.grid.centres(2), 0)
    np.testing.assert_allclose(shown(by_cells), b.magnitude()[:2, :, 0, row] * 1e9)


def test_the_ionosphere_along_a_meridian():
    writer = Writer.copy_of(real("vlsv/ionosphere_amr1.vlsv"))
    nodes = writer.find("MESH_NODE_CRDS", mesh="ionosphere").values
    writer.find("VARIABLE", name="ig_fac").values[:, 0] = nodes[:, 1] / np.linalg.norm(
        nodes, axis=1
    )
    fac = fp.open(writer.save("dusk.vlsv"))["ig_fac"]
    for hour in 6, 15:
        drawn = plot(fac, mlt=hour, hemisphere="south")
        latitude, found = drawn.curves[0].get_data()
        expected = np.cos(np.radians(latitude)) * np.sin(np.radians(15 * (hour - 12)))
        np.testing.assert_allclose(found * constants.micro, expected, atol=0.01)


def test_frames_have_one_scale_and_one_colour_bar():
    b = fp.open(write_series(3))["fg_b"]
    figure = Figure()
    frames = [
        (drawn.step, drawn.image.norm, shown(drawn))
        for drawn in b.plot_frames(figure.subplots(), scale="log")
    ]
    steps, norms, values = zip(*frames, strict=True)
    assert steps == (0, 1, 2)
    assert all(isinstance(norm, colors.LogNorm) for norm in norms)
    assert {(norm.vmin, norm.vmax) for norm in norms} == {(np.nanmin(values), np.nanmax(values))}
    assert [len(ax.images) for ax in figure.axes] == [1, 0]


def test_curves_have_a_legend_and_stay_in_view():
    ds = fp.open(EXAMPLE)
    ax = Figure().subplots()
    drawn = ds["proton/vg_v"].plot(ax, z=0)
    keys = ax.get_legend().legend_handles
    assert [key.get_color() for key in keys] == [curve.get_color() for curve in drawn.curves]
    ds["vg_va"].plot(ax, z=0, x=("20RE", "30RE"))
    assert ax.get_ylim()[0] <= np.nanmin(drawn.curves[0].get_ydata()) < -100


def test_matplotlib_can_set_every_label():
    ds = fp.open(EXAMPLE)
    ax = Figure().subplots()
    labels = set()
    for name in ds.variables + ds.derived:
        ds[name].plot(ax, z=0, x=("20RE", "25RE"), component=0)
        labels.add(ax.get_ylabel())
    parser = mathtext.MathTextParser("path")
    assert sum(parser.parse(label).width > 0 for label in labels if "$" in label) > 30
    drawn = plot(ds["vg_beta"], title=r"$\beta$ at {time}", contours=True, earth=True)
    assert drawn.ax.get_title().startswith(r"$\beta$ at $t$ = 8.09")
    drawn.ax.figure.savefig(io.BytesIO(), dpi=30)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"vmn": 1}, TypeError, "vmn"),
        ({"slices": {"w": 0}}, KeyError, "axis"),
        ({"units": "km"}, ValueError, "none of T, nT"),
        ({"x": "far"}, ValueError, "x=far"),
        ({"at": "1RE,0,0"}, ValueError, "one time only"),
        ({"levels": 3}, ValueError, "need contours"),
        ({"z": 0, "contours": True}, ValueError, "need a map"),
    ],
)
def test_a_refusal_draws_nothing(options, error, cause):
    ax = Figure().subplots()
    with pytest.raises(error, match=cause):
        fp.open(EXAMPLE)["fg_b"].plot(ax, **options)
    assert not ax.has_data()


def test_matplotlib_is_optional():
    script = (
        "import sys; sys.modules['matplotlib'] = None; import fieldpack as fp;"
        f"fp.open({str(EXAMPLE)!r})['fg_b'].plot()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ImportError: plotting needs matplotlib" in done.stderr
