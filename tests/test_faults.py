"""A pack is made to fail, to wait or to die at each of its operations in turn.

Afterwards the old store or the new one must open, whole, and the next pack must succeed. strace
injects the faults into the file system, and a proxy on loopback injects them into S3.
"""

import contextlib
import http.client
import itertools
import os
import random
import re
import shutil
import subprocess
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import zarr
from support import COMMAND, program, wave

SEED = int(os.environ.get("FIELDPACK_SEED", "0"))
SEED_STEP = int(os.environ.get("FIELDPACK_SEED_STEP", "1"))
OLD = {"both": wave((20, 30), seed=SEED), "old": wave((10, 10), seed=SEED + 1)}
NEW = {"both": wave((20, 30), seed=SEED + 2), "new": wave((12, 12), seed=SEED + 3)}
CHANGES = "/^(mkdir|rmdir|rename|link|unlink|symlink|fsync|fchmod|write$|pwrite)"
NO_EXCHANGE = ("-e", "inject=renameat2:error=EINVAL")


def is_same(found, expected):
    return found.keys() == expected.keys() and all(
        np.array_equal(found[name], expected[name]) for name in expected
    )


def which_store(store):
    """Which of the two it is. All of it must be as that was written."""
    dataset = fp.open(store)
    found = {name: dataset[name][...] for name in dataset.variables}
    assert is_same(found, OLD) or is_same(found, NEW)
    fp.verify(store)
    return "old" if is_same(found, OLD) else "new"


def traced(arguments, *options):
    """Starts the command under strace, which logs its changes to the file system in `calls`."""
    strace = [
        program("strace"),
        "-f",
        "-qq",
        "-y",
        "-o",
        "calls",
        "-e",
        f"trace={CHANGES}",
    ]
    return subprocess.Popen(
        [*strace, *options, *COMMAND, *arguments, "--threads", "1"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )


def calls_of(arguments, *options):
    """Each change that a run makes, as a system call and its number in a thread."""
    _, message = (process := traced(arguments, *options)).communicate()
    if "PTRACE" in message.upper():
        pytest.skip("this system does not allow tracing")
    assert process.returncode == 0, message
    counts = Counter(re.findall(r"^(\d+) +(\w+)\(", Path("calls").read_text(), re.MULTILINE))
    return sorted({(call, n + 1) for (_, call), count in counts.items() for n in range(count)})


def injection(fault, call, number, rng):
    action = {
        "fails": f"error={rng.choice(['EIO', 'ENOSPC', 'EDQUOT', 'EROFS'])}",
        "dies": "signal=KILL",
        "waits": "delay_enter=30ms",
    }[fault]
    return "-e", f"inject={call}:{action}:when={number}"


def read_while(process, store):
    """A reader may be told that the store has changed, but never gets a mix."""
    while process.poll() is None:
        with contextlib.suppress(OSError, fp.DamagedError):
            which_store(store)


@pytest.mark.parametrize("fault", ["fails", "dies", "waits"])
@pytest.mark.parametrize("output", ["free", "taken", "taken, and names cannot be exchanged"])
def test_a_fault_in_the_file_system_leaves_a_whole_store(output, fault):
    np.savez("new.npz", **NEW)
    call = ["pack", "new.npz", "here/out.zarr", "--overwrite"]
    options = NO_EXCHANGE if "exchanged" in output else ()

    def prepare():
        shutil.rmtree("here", ignore_errors=True)
        Path("here").mkdir()
        if output != "free":
            fp.pack(OLD, "here/out.zarr")
            Path("here/out.zarr/NOTES").write_text("mine")

    prepare()
    rng, outcomes = random.Random(SEED), set()
    for name, number in calls_of(call, *options):
        if options and name == "renameat2":
            continue
        prepare()
        process = traced(call, *options, *injection(fault, name, number, rng))
        if fault == "waits":
            read_while(process, "here/out.zarr")
        _, message = process.communicate()
        assert "panic" not in message

        is_absent = output == "free" and not Path("here/out.zarr").exists()
        outcome = "old" if is_absent else which_store("here/out.zarr")
        assert outcome == "new" or process.returncode != 0, (name, number)
        outcomes.add(outcome)

        fp.pack("new.npz", "here/out.zarr", overwrite=True, resume=rng.random() < 0.5)
        assert which_store("here/out.zarr") == "new"
        assert os.listdir("here") == ["out.zarr"], (name, number)
        assert output == "free" or Path("here/out.zarr/NOTES").read_text() == "mine"
    assert outcomes == ({"new"} if fault == "waits" else {"old", "new"})


@pytest.mark.parametrize(
    ("fault", "earlier_steps"), [("fails", 2), ("dies", 2), ("waits", 2), ("dies", 1)]
)
def test_a_fault_in_an_append_leaves_the_old_store_or_the_new(fault, earlier_steps):
    """A store of one step is rebuilt, and a series grows in its place."""
    steps = [wave((20, 30), seed=SEED + step) for step in range(earlier_steps + 1)]
    np.save("last.npy", steps[-1])
    for index, values in enumerate(steps[:-1]):
        fp.pack(values, "old.zarr", append=index > 0)
    old, new = np.squeeze(steps[:-1]), np.stack(steps)
    call = ["pack", "last.npy", "here/out.zarr", "--append"]

    def prepare():
        shutil.rmtree("here", ignore_errors=True)
        shutil.copytree("old.zarr", "here/out.zarr")

    def is_new(values):
        assert np.array_equal(values, old) or np.array_equal(values, new)
        return np.array_equal(values, new)

    prepare()
    rng, outcomes = random.Random(SEED), set()
    for name, number in calls_of(call):
        prepare()
        process = traced(call, *injection(fault, name, number, rng))
        while fault == "waits" and process.poll() is None:
            is_new(fp.open("here/out.zarr")["data"][...])
            fp.verify("here/out.zarr")
        _, message = process.communicate()
        assert "panic" not in message

        outcome = is_new(fp.open("here/out.zarr")["data"][...])
        assert outcome or process.returncode != 0, (name, number)
        outcomes.add(outcome)
        fp.verify("here/out.zarr")
        is_new(zarr.open_group("here/out.zarr", mode="r")["data"][...])
        is_new(zarr.open_array("here/out.zarr/data", mode="r")[...])

        fp.pack("last.npy", "here/out.zarr", append=True)
        assert is_new(zarr.open_group("here/out.zarr", mode="r")["data"][...])
        fp.verify("here/out.zarr")
        assert os.listdir("here") == ["out.zarr"], (name, number)
        assert sorted(os.listdir("here/out.zarr")) == ["data", "fieldpack_steps", "zarr.json"]
    assert outcomes == ({True} if fault == "waits" else {False, True})


@pytest.mark.parametrize("fault", ["fails", "dies"])
def test_a_fault_in_unpack_leaves_a_whole_file(fault):
    fp.pack(NEW["both"], "in.zarr")
    call = ["unpack", "in.zarr", "out.npy", "--overwrite"]
    np.save("out.npy", OLD["both"])
    rng, outcomes = random.Random(SEED), set()
    for name, number in calls_of(call):
        np.save("out.npy", OLD["both"])
        process = traced(call, *injection(fault, name, number, rng))
        process.communicate()
        is_new = np.array_equal(np.load("out.npy"), NEW["both"])
        assert is_new or (process.returncode and np.array_equal(np.load("out.npy"), OLD["both"]))
        outcomes.add(is_new)
    assert outcomes == {False, True}


@pytest.mark.parametrize(("verb", "output"), [("pack", "out.zarr"), ("unpack", "out.npy")])
def test_an_output_is_synced_before_it_gets_its_name_and_the_name_after(verb, output):
    np.save("in.npy", NEW["both"])
    calls_of([verb, "in.npy", output])
    before, after = Path("calls").read_text().split(f'"{output}"')
    written = [path for path in Path(output).rglob("*") if path.is_file()] or [output]
    assert before.count("fsync(") >= len(written)
    assert re.search(rf"fsync\(\d+<{re.escape(str(Path.cwd()))}>\)", after)


class Proxy(BaseHTTPRequestHandler):
    """Passes requests on to the mock of S3, and asks `server.fault` what to do with each."""

    def log_message(self, *_):
        pass

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault()
        if fault == "refused":
            return self.send_error(403)
        with contextlib.closing(http.client.HTTPConnection(self.server.mock)) as connection:
            connection.request(self.command, self.path, body, dict(self.headers))
            reply = connection.getresponse()
            content = reply.read()
        if fault == "reply lost":
            return self.send_error(503)
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@pytest.fixture
def proxy(moto):
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.mock = moto.removeprefix("http://")
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def pack_through(proxy, fault, number):
    """Packs with a fault at one request. Returns the status, or None if it made fewer."""
    requests, one_at_a_time, seen = itertools.count(), threading.Lock(), []

    def decide():
        with one_at_a_time:
            request = next(requests)
            if request == number and fault == "dies":
                process.kill()
            if request == number and fault == "waits":
                time.sleep(0.02)
                with contextlib.suppress(OSError):
                    seen.append(which_store("s3://runs/out.zarr"))
        if request >= number and fault in ("dies", "goes away"):
            return "refused"
        return fault if request == number else None

    proxy.fault = decide
    process = subprocess.Popen(
        [*COMMAND, "pack", "new.npz", "s3://runs/out.zarr", "--overwrite"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{proxy.server_port}"},
    )
    status = process.wait()
    if next(requests) <= number:
        return None
    assert seen or fault != "waits"
    return status


def assert_stock_reader_is_not_misled(bucket):
    """zarr-python may refuse a store that is being moved into place, but gets no wrong values."""
    shutil.rmtree("copy", ignore_errors=True)
    for item in bucket.objects.filter(Prefix="out.zarr/"):
        Path("copy", item.key).parent.mkdir(parents=True, exist_ok=True)
        Path("copy", item.key).write_bytes(item.get()["Body"].read())
    for metadata in Path("copy/out.zarr").glob("*/zarr.json"):
        values = zarr.open_array(metadata.parent, mode="r")[...]
        assert any(
            np.array_equal(values, arrays.get(metadata.parent.name)) for arrays in (OLD, NEW)
        )
    with contextlib.suppress(ValueError):
        group = zarr.open_group("copy/out.zarr", mode="r")
        found = {name: array[...] for name, array in group.arrays()}
        assert is_same(found, OLD) or is_same(found, NEW)


S3_FAULTS = ["refused", "goes away", "reply lost", "dies", "waits"]


@pytest.mark.parametrize("fault", S3_FAULTS)
def test_a_fault_in_s3_leaves_a_whole_store(bucket, proxy, fault):
    np.savez("new.npz", **NEW)
    fp.pack(OLD, "s3://runs/out.zarr")
    bucket.put_object(Key="out.zarr/NOTES", Body=b"mine")
    clean = sorted(item.key for item in bucket.objects.all())
    outcomes = set()
    # Where only every nth request gets a fault, the kinds of fault begin at different ones.
    for number in itertools.count(S3_FAULTS.index(fault) % SEED_STEP, SEED_STEP):
        status = pack_through(proxy, fault, number)
        if status is None:
            break
        outcome = which_store("s3://runs/out.zarr")
        assert outcome == "new" or status != 0, number
        assert status == 0 or fault not in ("waits", "reply lost"), number
        outcomes.add(outcome)
        assert_stock_reader_is_not_misled(bucket)

        fp.pack(OLD, "s3://runs/out.zarr", overwrite=True)
        assert which_store("s3://runs/out.zarr") == "old"
        assert sorted(item.key for item in bucket.objects.all()) == clean, number
    assert outcomes == ({"new"} if fault in ("waits", "reply lost") else {"old", "new"})
