"""Every example in the docs runs, page by page, among the files that they speak of."""

import os
import re
import sys
from pathlib import Path

import dask
import dask_jobqueue  # noqa: F401 - it registers its settings
import fieldpack as fp
import numpy as np
import pytest
import xarray as xr
from support import EXAMPLE, ROOT, build, wave, write_series

# The GPU's page runs in test_gpu.py.
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.S | re.M)


@pytest.fixture
def slurm(monkeypatch):
    """A batch system that runs each job here, on loopback."""
    Path("bin").mkdir()
    for name, body in (
        ("sbatch", 'bash -c "$(cat $1)" >/dev/null 2>&1 & echo $!'),
        ("scancel", "kill $1"),
    ):
        Path("bin", name).write_text(f"#!/bin/bash\n{body}\n")
        Path("bin", name).chmod(0o755)
    folders = Path("bin").resolve(), Path(sys.executable).parent, os.environ["PATH"]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    worker = ["--host", "127.0.0.1", "--no-dashboard"]
    with dask.config.set(
        {"jobqueue.slurm.scheduler-options": addresses, "jobqueue.slurm.worker-extra-args": worker}
    ):
        yield


@pytest.mark.usefixtures("slurm", "bucket")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text()) and page.name != "gpu.md"],
    ids=lambda page: page.name,
)
def test_examples(page):
    Path("examples").symlink_to(EXAMPLE.parent)
    values = wave((32, 48, 64)) + 300
    np.save("field.npy", values)
    values.tofile("field.raw")
    climate = xr.Dataset({"air": (["time", "lat", "lon"], values)})
    climate.to_netcdf("climate.nc"), climate.to_zarr("climate.zarr")
    write_series(3)
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "sh":
            build("bash", "-ec", code, cwd=".")
        else:
            exec(code, names)


def test_each_call_in_the_tables_for_newcomers():
    ds = fp.open(EXAMPLE)
    names = {"ds": ds, "pop": ds.population(), "vdf": ds.vdf(ds.population().cells[3])}
    tables = (ROOT / "docs/reference/vlsv.md").read_text().partition("| vlsvrs |")[2]
    calls = re.findall(r"`((?:ds|pop|vdf)[.\[][^`]*)`", tables)
    assert len(calls) > 25
    assert all(eval(call, names) is not None for call in calls)
    header = (ROOT / "bindings/c/include/fieldpack.h").read_text()
    assert all(f" {name}(" in header for name in re.findall(r"`(fp_\w+)`", tables))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            words = [re.sub(r"[^\w -]", "", heading.lower()) for heading in headings]
            assert anchor in [heading.replace(" ", "-") for heading in words]
