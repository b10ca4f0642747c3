"""The estimates of `advise` against what `pack` gives, and the rule that it chooses by."""

import dataclasses
import json
import tomllib
import warnings
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
from support import EXAMPLE, counting_reads, netcdf, real, refusal, run, wave, write_series

pytestmark = pytest.mark.filterwarnings("ignore::fieldpack.PackWarning")
# The estimates leave out the seal and the checksum of each shard.
SHARD_BYTES = 200


def assert_estimate_holds(source, name, candidate, size=0.02, errors=1e-9, gradient=0.15):
    """The gradient between chunks is not estimated, so it never agrees exactly."""
    options = {"variables": name, "bounds": {name: candidate.bound}, "codec": candidate.codec}
    packed = fp.pack(source, "out.zarr", overwrite=True, **options).variables[name]
    assert candidate.stored_bytes == pytest.approx(packed.stored_bytes, rel=size, abs=SHARD_BYTES)
    found = fp.verify("out.zarr", source, variables=name, stats=True)[name]
    estimate = candidate.stats
    assert estimate.max_error <= found.max_error
    assert estimate.rms_error == pytest.approx(found.rms_error, rel=errors, abs=0)
    assert estimate.bias == pytest.approx(found.bias, rel=0, abs=errors * found.rms_error)
    assert estimate.gradient_median == pytest.approx(found.gradient_median, rel=gradient)


def assert_all_estimates_hold(source, advice, **tolerances):
    assert advice.variables
    for name, variable in advice.variables.items():
        assert len(variable.candidates) >= 3
        for candidate in variable.candidates:
            assert_estimate_holds(source, name, candidate, **tolerances)


def test_an_array_with_markers_that_fits_in_the_sample():
    values = wave((37, 41, 43))
    values[:9, :9], values[-1] = 1e20, np.nan
    assert_all_estimates_hold(values, fp.advise(values))


@pytest.mark.parametrize("name", ["ocean_pop_fill_f32", "atm_uvel_f64"])
def test_real_fields(name):
    path = real(f"fields/{name}.npy")
    assert_all_estimates_hold(path, fp.advise(path))


def test_a_refined_mesh_and_its_distributions():
    path = real("vlsv/amr3.vlsv")
    advice = fp.advise(path, variables=["proton/vg_v", "vdf/*"])
    assert_all_estimates_hold(path, advice)
    assert advice.bounds["vdf/proton"] == "abs:1e-15"


def test_a_sample_of_an_uneven_array():
    values = wave((200, 160, 192))
    values *= np.logspace(-1, 1, 200, dtype="f4")[:, None, None]
    values[:, :30] = 0
    advice = fp.advise(values, candidates=["abs:0.1", "rel-value:1e-3,floor:0.01"])
    for candidate in advice.variables["data"].candidates[:3]:
        assert_estimate_holds(values, "data", candidate, size=0.1, errors=0.2, gradient=0.3)


def test_three_steps_stand_for_a_series():
    paths = write_series(7)
    advice = fp.advise(paths, variables="fg_b", candidates="rel-range:1e-7")
    assert advice.raw_bytes == 7 * fp.open(EXAMPLE)["fg_b"][...].nbytes
    for candidate in advice.variables["fg_b"].candidates:
        assert_estimate_holds(paths, "fg_b", candidate, size=0.05, errors=0.3, gradient=0.3)


def test_what_is_read_does_not_grow_with_the_input():
    def bytes_read(length):
        # The file has holes, so it takes no room.
        np.lib.format.open_memmap("in.npy", "w+", "f4", (length, 512, 512))
        with counting_reads() as reads:
            advice = fp.advise("in.npy")
        assert advice.raw_bytes == length << 20
        return reads.bytes

    assert bytes_read(65536) < 1.2 * bytes_read(1024) < 200e6


def test_the_choice_is_the_smallest_that_meets_the_rule():
    values = wave((40, 50, 60))
    sizes = []
    for limit in 0, 1e-4, 1e-3, 1e-2:
        variable = fp.advise(values, gradient_error=limit, codec="blosc").variables["data"]
        assert variable.choice.stats.gradient_median <= limit
        for other in variable.candidates:
            if other.codec == "blosc" and other.stats.gradient_median <= limit:
                assert other.stored_bytes >= variable.choice.stored_bytes
        sizes.append(variable.choice.stored_bytes)
    assert sizes == sorted(set(sizes), reverse=True)


def test_the_small_values_of_a_density_survive():
    density = wave((64, 64, 64)) + 200
    density[:12] *= 1e-6
    fp.pack(density, "out.zarr", bounds=fp.advise(density).bounds)
    assert np.abs(fp.open("out.zarr")["data"][...] / density - 1).max() <= 0.1


def test_a_steep_field_gets_a_bound_that_is_smaller_and_truer_than_the_customary_one():
    """Without its units, the example's B has no current to keep."""
    file = fp.open(EXAMPLE)
    steep = file.assign(steep=file["fg_b"].with_values(file["fg_b"][...]))
    variable = fp.advise(steep, variables="steep").variables["steep"]
    (customary,) = [each for each in variable.candidates if each.bound == "rel-value:1e-3"]
    assert variable.choice.stored_bytes < 0.7 * customary.stored_bytes
    assert variable.choice.stats.gradient_p90 < 0.2 * customary.stats.gradient_p90


@pytest.mark.parametrize("kind", ["vlsv", "netcdf", "store"])
def test_pack_takes_the_saved_file(kind):
    source = EXAMPLE
    if kind == "netcdf":
        odd_name = {'a.b "c"*': ("lat lon", wave((40, 50)), {})}
        source = netcdf("in.nc", lat=("lat", np.arange(40) / 3, {}), **odd_name)
    if kind == "store":
        source = "in.zarr"
        fp.pack(EXAMPLE, source)
    advice = fp.advise(source, save=Path("bounds.toml"))
    assert tomllib.loads(Path("bounds.toml").read_text()) == advice.bounds
    with warnings.catch_warnings(action="error"):
        packed = fp.pack(source, "out.zarr", bounds="bounds.toml")
    bounds = {name: variable.bound for name, variable in packed.variables.items()}
    assert bounds == advice.bounds | dict.fromkeys(advice.exact, "lossless")
    chunk_files = [path for path in Path("out.zarr").rglob("*") if path.is_file()]
    chunk_bytes = sum(path.stat().st_size for path in chunk_files if path.name != "zarr.json")
    assert advice.stored_bytes == pytest.approx(chunk_bytes, rel=0.03)


@pytest.mark.parametrize(
    "values",
    [
        np.zeros((40, 40)),
        np.full((40, 40), np.nan),
        np.full((40, 40), 3.7),
        np.zeros((3, 0, 2)),
        np.float32(3),
        np.arange(5000),
    ],
)
def test_without_a_gradient_nothing_is_lost(values):
    advice = fp.advise(np.asarray(values))
    assert advice.exact == ("data",) or advice.bounds == {"data": "lossless"}


@pytest.mark.parametrize("codec", ["zfp", "smallest", "none"])
def test_the_choice_is_one_that_the_codec_takes(codec):
    values = wave((20, 30, 40))
    values[3, 3, 3] = np.nan
    choice = fp.advise(values, codec=codec).variables["data"].choice
    assert choice.codec == codec
    assert_estimate_holds(values, "data", choice)


def test_the_table_has_candidates_for_few_variables_and_choices_for_many():
    variables = {f"v{index}": (("y", "x"), wave((40, 50), seed=index)) for index in range(50)}
    xr.Dataset(variables).to_netcdf("in.nc")
    assert len(run("advise", "in.nc").stdout.splitlines()) < 60
    lines = run("advise", "in.nc", "--var", "v7").stdout.splitlines()
    variable = fp.advise("in.nc", variables="v7").variables["v7"]
    (chosen,) = [line for line in lines[1 : 1 + len(variable.candidates)] if " * " in line]
    assert variable.choice.bound in chosen.split()

    (as_json,) = json.loads(run("advise", "in.nc", "--var", "v7", "--json").stdout)["variables"]
    expected = dataclasses.asdict(variable.choice)
    expected |= expected.pop("stats")
    assert as_json["choice"] == expected


def test_the_threads_do_not_change_the_advice():
    values = wave((70, 70, 70))
    assert fp.advise(values, threads=1) == fp.advise(values, threads=3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--gradient-error 5", "a share below 1"),
        ("--try 1e-3", "unknown bound"),
        ("--try rel-value:0.1 --codec zfp", "use --codec zfpy"),
        ("--var q*", "no stored variable matches"),
        ("--save old.toml", "add --overwrite"),
        ("--save bulk.vlsv --overwrite", "must end in .toml"),
    ],
)
def test_a_wrong_call_changes_nothing(arguments, cause):
    Path("old.toml").write_text("# mine")
    assert cause in refusal("advise", EXAMPLE, *arguments.split(), status=None)
    assert [path.read_text() for path in Path().iterdir()] == ["# mine"]


@pytest.mark.parametrize("share", [0.01, 0.1])
def test_the_advice_on_b_keeps_the_current_and_is_not_needlessly_strict(share):
    """The example's B is nearly a pure dipole, whose gradient says nothing of the current."""
    file = fp.open(EXAMPLE)
    names = ["fg_b", "vg_b_vol"]
    advice = fp.advise(file, variables=names, gradient_error=share)
    fp.pack(file, "out.zarr", variables=names, bounds=advice.bounds)
    for name in "fg_j", "vg_j":
        true = file[name][...]
        current = np.linalg.norm(true, axis=-1)
        error = np.linalg.norm(fp.open("out.zarr")[name][...] - true, axis=-1)
        assert share / 30 < np.median(error[current > 0] / current[current > 0]) <= share
