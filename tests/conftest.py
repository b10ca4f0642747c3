import os
from pathlib import Path

import boto3
import pytest
from moto.server import ThreadedMotoServer
from support import build, program


def pytest_addoption(parser):
    parser.addoption("--list-skipped", type=Path, help="writes the skipped tests' IDs to this file")


def pytest_terminal_summary(terminalreporter, config):
    if path := config.getoption("--list-skipped"):
        # xdist adds a test's group to its ID.
        skipped = terminalreporter.stats.get("skipped", [])
        path.write_text("".join(f"{test.nodeid.removesuffix('@install')}\n" for test in skipped))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so only a missing processor feature may skip a test."""
    report = yield
    if report.skipped and os.environ.get("CI") and "processor lacks" not in str(report.longrepr):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1," + os.environ.get("NO_PROXY", ""))
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def moto():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def bucket(moto, monkeypatch):
    settings = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "DEFAULT_REGION": "us-east-1"}
    for name, value in (settings | {"ENDPOINT_URL": moto, "ALLOW_HTTP": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    s3 = boto3.Session("test", "test", region_name="us-east-1").resource("s3", endpoint_url=moto)
    bucket = s3.create_bucket(Bucket="runs")
    yield bucket
    bucket.objects.delete()


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    build("make", "install", f"PREFIX={prefix}", "PROFILE=dev")
    return prefix


@pytest.fixture(scope="session")
def java(prefix):
    """The command that runs a program with our package."""
    jna = Path(os.environ.get("JNA", "/usr/share/java/jna.jar"))
    program("javac")
    if not jna.exists():
        pytest.skip("JNA is not installed: set JNA to its jar")
    build("make", "install-java", f"PREFIX={prefix}", "PROFILE=dev", f"JNA={jna}")
    return (
        "java",
        "-cp",
        f"{prefix}/share/java/fieldpack.jar:{jna}",
        f"-Djna.library.path={prefix}/lib",
    )
