"""The manual's examples print what it shows, its links work, and its reference is complete."""

import inspect
import os
import re
import shutil
import sys
from pathlib import Path

import fieldpack as fp
import manual
import numpy as np
import pytest
import xarray as xr
from support import EXAMPLE, ROOT, program, run, wave, write_series

DOCS = ROOT / "docs"
REFERENCE = DOCS / "reference"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("**/*.md")])
#: Those that test_gpu.py runs, or that need a compiler.
RUN_APART = {REFERENCE / name for name in ("gpu.md", "c.md", "fortran.md", "java.md")}


def name_of(page):
    return str(page.relative_to(ROOT))


def examples_of(page):
    blocks = manual.blocks_of(page)
    return "".join(block.text for block in blocks if block.language in manual.LANGUAGES)


@pytest.fixture
def programs(monkeypatch):
    """Links examples/ here, and puts our command and the stand-ins of `add_program` on the PATH."""
    Path("examples").symlink_to(EXAMPLE.parent)
    Path("bin").mkdir()
    folders = Path("bin").resolve(), Path(sys.executable).parent, os.environ["PATH"]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))


def add_program(name, body):
    Path("bin", name).write_text(f"#!/bin/bash\n{body}\n")
    Path("bin", name).chmod(0o755)


@pytest.fixture
def slurm(programs):
    """A batch system that runs each job here, on loopback."""
    import dask
    import dask_jobqueue  # noqa: F401 - it registers its settings

    add_program("sbatch", 'bash -c "$(cat $1)" >/dev/null 2>&1 & echo $!')
    add_program("scancel", "kill $1")
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    worker = ["--host", "127.0.0.1", "--no-dashboard"]
    with dask.config.set(
        {"jobqueue.slurm.scheduler-options": addresses, "jobqueue.slurm.worker-extra-args": worker}
    ):
        yield


def write_run():
    Path("run").mkdir()
    return [Path(shutil.move(path, "run")) for path in write_series(3)]


def write_inputs(examples):
    """Writes those of the files that docs/README.md lists which the examples name."""
    values = wave((32, 48, 64)) + 300
    climate = xr.Dataset({"air": (["time", "lat", "lon"], values)})
    writers = {
        "field.npy": lambda: np.save("field.npy", values),
        "field.raw": lambda: values.tofile("field.raw"),
        "climate.nc": lambda: climate.to_netcdf("climate.nc"),
        "climate.zarr": lambda: climate.to_zarr("climate.zarr"),
        r"run/bulk\.": write_run,
        r"(?<!/)bulk\.\S+\.vlsv": lambda: write_series(3),
    }
    for pattern, write in writers.items():
        if re.search(pattern, examples):
            write()


@pytest.mark.usefixtures("programs")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples_of(page) and page not in RUN_APART], ids=name_of
)
def test_examples(page, request):
    examples = examples_of(page)
    write_inputs(examples)
    # The README's `cargo run --release -- ARGUMENTS` would build the command again.
    add_program("cargo", 'exec fieldpack "${@:4}"')
    if "s3://" in examples:
        request.getfixturevalue("bucket")
    if "SLURMCluster" in examples:
        request.getfixturevalue("slurm")
    manual.run_page(page)


@pytest.mark.xdist_group("install")
@pytest.mark.usefixtures("programs")
@pytest.mark.parametrize(
    ("language", "source", "needed"),
    [
        ("c", "density.c", "pkg-config"),
        ("fortran", "density.f90", "gfortran"),
        ("java", "Density.java", "javac"),
    ],
)
def test_compiled_examples(language, source, needed, request, monkeypatch):
    program(needed)
    prefix = request.getfixturevalue("prefix")
    if language == "java":
        request.getfixturevalue("java")
    monkeypatch.setenv("PREFIX", str(prefix))
    monkeypatch.setenv("JNA", os.environ.get("JNA", "/usr/share/java/jna.jar"))
    monkeypatch.setenv("PKG_CONFIG_PATH", str(prefix / "lib/pkgconfig"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(prefix / "lib"))
    page = REFERENCE / f"{language}.md"
    (code,) = [block.text for block in manual.blocks_of(page) if block.language == language]
    Path(source).write_text(code)
    manual.run_page(page)


@pytest.mark.parametrize(
    ("shown", "printed", "is_match"),
    [
        ("a  b\nc", "a b c", True),
        ("242.47 kB, ratio 2.46", "244.10 kB, ratio 2.45", True),
        ("1.906e-6 8%", "1.9e-6 8.1%", True),
        ("a\n...\nratio 2.0", "a ratio 9.0 ratio 2.0", True),
        ("ratio 2.46", "ratio 2.70", False),
        ("1.9e-6", "1.9e-7", False),
        ("-1.5", "1.5", False),
        ("62 × 49", "63 × 49", False),
        ("float32", "float33", False),
        ("ok", "ok, but", False),
        ("", "warning", False),
        ("a ... c", "b c", False),
    ],
)
def test_shown_output_is_compared(shown, printed, is_match):
    assert manual.matches(shown, printed) == is_match


@pytest.mark.parametrize(
    "block",
    ["console\n$ echo 1\n2", "console\n$ false", "pycon\n>>> 1 + 1\n3", "sh\nfalse\ntrue"],
)
def test_a_wrong_example_fails(block):
    Path("page.md").write_text(f"```{block}\n```\n")
    with pytest.raises(AssertionError):
        manual.run_page("page.md")


@pytest.mark.usefixtures("programs")
@pytest.mark.parametrize("fault", ["a later file", "a lost shard"])
def test_the_guide_deletes_nothing_unless_the_archive_has_it_all(fault):
    blocks = manual.blocks_of(DOCS / "guides/archive-a-vlasiator-run.md")
    (deleting,) = [block.text for block in blocks if block.language == "sh"]
    paths = write_run()
    Path("archive").mkdir()
    if fault == "a later file":
        fp.pack(paths[:2], "archive/run.zarr", codec="none")
    else:
        fp.pack(paths, "archive/run.zarr", codec="none")
        next(Path("archive/run.zarr/fsgrid/fg_e").glob("c.*")).unlink()
    assert "fieldpack: archive/run.zarr" in manual.run_shell(deleting).stdout
    assert all(path.exists() for path in paths)


def code_in(page):
    """All that a page sets in backticks, outside its examples."""
    text = manual.BLOCK.sub("", page.read_text())
    return " ".join(re.findall(r"`([^`]+)`", text))


def assert_names_all(page, names):
    assert len(names) > 20
    assert set(names) - set(re.findall(r"\w+", code_in(page))) == set()


def options_by_verb(*verb):
    """The options in `--help` of a verb and of those below it."""
    text = run(*verb, "--help").stdout.partition("\nExample")[0]
    options = {" ".join(verb): set(re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+|-\w)\b", text, re.M))}
    commands = text.partition("Commands:\n")[2].partition("\n\n")[0]
    for command in re.findall(r"^  (?!help)(\S+)", commands, re.M):
        options |= options_by_verb(*verb, command)
    return options


def test_the_reference_has_each_verb_with_its_options():
    _, *parts = re.split(r"^## (.*)", (REFERENCE / "command.md").read_text(), flags=re.M)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    real = options_by_verb()
    assert len(real) > 15
    for verb, options in real.items():
        text = sections["Options that verbs share"] + (sections[verb.split()[0]] if verb else "")
        assert options - set(re.findall(r"(?<![\w-])-[\w-]+", text)) == set(), verb
    named = set(re.findall(r"--[\w-]+", code_in(REFERENCE / "command.md")))
    assert named - set().union(*real.values()) == set()


def public_names(name, thing):
    """The name, and those of a module's own functions or of a class's members."""
    if inspect.ismodule(thing):
        functions = inspect.getmembers(thing, inspect.isfunction)
        members = [key for key, value in functions if value.__module__ == thing.__name__]
    elif inspect.isclass(thing) and thing is not fp.ViewFormat:
        set_in_methods = re.findall(r"self\.(\w+)(?::.*)? = ", inspect.getsource(thing))
        members = [*vars(thing), *inspect.get_annotations(thing), *set_in_methods]
    else:
        members = []
    return [name, *(member for member in members if not member.startswith("_"))]


def test_the_reference_has_all_of_python():
    names = [member for name in fp.__all__ for member in public_names(name, getattr(fp, name))]
    assert_names_all(REFERENCE / "python.md", names)


def test_the_reference_has_all_of_rusts_root():
    root = (ROOT / "crates/fieldpack/src/lib.rs").read_text()
    modules = re.findall(r"^pub mod (\w+)", root, re.M)
    exports = " ".join(re.findall(r"^pub use [^;]*;", root, re.M))
    assert_names_all(REFERENCE / "rust.md", modules + re.findall(r"(\w+)[,;}]", exports))


def test_the_reference_has_all_of_c():
    header = (ROOT / "bindings/c/include/fieldpack.h").read_text()
    assert_names_all(REFERENCE / "c.md", re.findall(r"\b(fp_\w+)\(", header))
    for page in REFERENCE / "c.md", REFERENCE / "analysator.md":
        assert set(re.findall(r"\bfp_\w+", code_in(page))) <= set(re.findall(r"\w+", header))


def test_the_reference_has_all_of_fortran():
    module = (ROOT / "bindings/fortran/fieldpack.f90").read_text().replace("&\n", "")
    lists = re.findall(r"(?:public|procedure|generic) :: (.*)", module)
    names = [re.match(r" *(\w+)", item)[1] for items in lists for item in items.split(",")]
    specific = " ".join(re.findall(r"procedure, private :: (.*)", module))
    assert_names_all(REFERENCE / "fortran.md", set(names) - set(re.findall(r"\w+", specific)))


def test_the_reference_has_all_of_java():
    classes = [path for path in ROOT.glob("bindings/java/fieldpack/*.java") if path.stem != "C"]
    source = "".join(path.read_text() for path in classes)
    methods = re.findall(r"^ *public [^=(\n]*?(\w+)\(", source, re.M)
    types = re.findall(r"^ *public [\w ]*?(?:class|enum|record) (\w+)", source, re.M)
    assert_names_all(REFERENCE / "java.md", methods + types)


def test_each_call_in_the_tables_for_users_of_other_readers():
    ds = fp.open(EXAMPLE)
    names = {"ds": ds, "pop": ds.population(), "vdf": ds.vdf(ds.population().cells[3])}
    tables = (REFERENCE / "analysator.md").read_text().partition("| `VlsvReader` |")[2]
    calls = re.findall(r"`((?:ds|pop|vdf)[.\[][^`]*)`", tables)
    assert len(calls) > 25
    assert all(eval(call, names) is not None for call in calls)


def links_of(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", manual.BLOCK.sub("", target.read_text()), re.M)
            words = [re.sub(r"[^\w -]", "", heading.lower()) for heading in headings]
            assert anchor in [heading.replace(" ", "-") for heading in words], target


def test_the_contents_list_every_page():
    listed = {target for target, _ in links_of(DOCS / "README.md")}
    assert set(DOCS.glob("**/*.md")) - listed == {DOCS / "README.md"}
