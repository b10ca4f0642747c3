"""Stores in S3 and on web servers. Both run here, on loopback."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import zarr
from support import EXAMPLE, assert_same_bits, files, refusal, run, wave

VALUES = wave((70, 64, 64))


def objects(bucket):
    return {item.key: item.get()["Body"].read() for item in bucket.objects.all()}


def test_a_store_in_s3_equals_one_in_a_folder(bucket):
    for output in "s3://runs/a b/out.zarr", "out.zarr":
        run("pack", EXAMPLE, output, "--rel-value", "1e-3")
    assert objects(bucket) == {
        f"a b/out.zarr/{key}": content for key, content in files("out.zarr").items()
    }
    run("verify", "s3://runs/a b/out.zarr", "--against", EXAMPLE)


def test_s3_replaces_only_a_store_and_only_when_asked(bucket):
    fp.pack({"old": VALUES}, "s3://runs/out.zarr")
    bucket.put_object(Key="notes/todo.txt", Body=b"keep")
    bucket.put_object(Key="out.zarr.bak/zarr.json", Body=b"keep")
    before = objects(bucket)
    with pytest.raises(FileExistsError, match="overwrite"):
        fp.pack(VALUES, "s3://runs/out.zarr")
    with pytest.raises(FileExistsError, match="not a Zarr store"):
        fp.pack(VALUES, "s3://runs/notes", overwrite=True)
    with pytest.raises(FileExistsError, match="input"):
        fp.pack("s3://runs/out.zarr", "s3://runs/out.zarr", overwrite=True)
    with pytest.raises(ValueError, match="cannot hold"):
        fp.pack(np.int8([99]), "s3://runs/out.zarr", overwrite=True, store_as="int4")
    assert objects(bucket) == before
    fp.pack(VALUES, "s3://runs/out.zarr", overwrite=True)
    assert_same_bits(fp.open("s3://runs/out.zarr")["data"][...], VALUES)
    assert [key for key in objects(bucket) if "old" in key or "partial" in key] == []
    assert objects(bucket)["out.zarr.bak/zarr.json"] == b"keep"


def test_s3_lists_a_foreign_store_and_misses_a_lost_shard(bucket):
    zarr.create_group("in.zarr").create_array("a/b", data=VALUES, chunks=(40, 40, 40))
    for key, content in files("in.zarr").items():
        bucket.put_object(Key=f"in.zarr/{key}", Body=content)
    run("pack", "s3://runs/in.zarr", "s3://runs/out.zarr")
    assert_same_bits(fp.open("s3://runs/out.zarr")["a/b"][...], VALUES)
    bucket.Object("out.zarr/a/b/c.0.0.0").delete()
    assert "is missing" in refusal("verify", "s3://runs/out.zarr")
    assert "no zarr.json" in refusal("info", "s3://runs/none.zarr")


class Files(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        path, server = Path(self.path[1:]), self.server
        fault = server.faults.pop() if path.name != "zarr.json" and server.faults else None
        server.requests.append(self.path)
        if fault in (403, 404, 500, 503) or not path.is_file():
            return self.send_error(fault or 404)
        body, wanted = path.read_bytes(), self.headers["Range"]
        if wanted and fault != "ignores ranges":
            first, last = wanted.removeprefix("bytes=").split("-")
            span = range(len(body))[
                slice(int(first), int(last) + 1) if first else slice(-int(last), None)
            ]
            span = range(len(span)) if fault == "another range" and not first else span
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {span[0]}-{span[-1]}/{len(body)}")
            body = body[span.start : span.stop]
        else:
            self.send_response(200)
        self.send_header("Content-Length", len(body) - 8 * (fault == "says less" and bool(wanted)))
        self.end_headers()
        # A client that wants only the headers hangs up.
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body[:-8] if fault in ("hangs up", "says less") else body)


@pytest.fixture
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.faults, server.requests, server.url = (
            [],
            [],
            f"http://127.0.0.1:{server.server_port}",
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_neighbouring_chunks_come_in_one_request(web):
    fp.pack(VALUES, "out.zarr", chunks=(70, 8, 8))
    assert_same_bits(fp.open(f"{web.url}/out.zarr/")["data"].read(threads=1), VALUES)
    assert web.requests.count("/out.zarr/data/c.0.0.0") == 2


def test_a_shards_index_is_fetched_once(web):
    fp.pack(VALUES, "out.zarr", chunks=(70, 8, 8))
    field = fp.open(f"{web.url}/out.zarr")["data"]
    for column in range(0, 40, 8):
        assert_same_bits(field[:, column, 0], VALUES[:, column, 0])
    assert web.requests.count("/out.zarr/data/c.0.0.0") == 1 + 5


def test_a_passing_failure_is_retried(web):
    fp.pack(VALUES, "out.zarr")
    web.faults += [503, 500]
    assert_same_bits(fp.open(f"{web.url}/out.zarr")["data"][...], VALUES)
    assert not web.faults


@pytest.mark.parametrize(
    "fault", [403, 404, 500, "ignores ranges", "another range", "hangs up", "says less"]
)
def test_a_faulty_server_never_gives_wrong_values(web, fault):
    # Without checksums on its chunks, only the transfer itself can be checked.
    zarr.create_array(
        "in.zarr", data=VALUES, chunks=(35, 32, 32), shards=VALUES.shape, compressors=None
    )
    fp.pack(VALUES, "out.zarr")
    for store in ["out.zarr"] if fault == 404 else ["out.zarr", "in.zarr"]:
        web.faults[:] = [fault] * 1000
        with pytest.raises(OSError, match=f"{store}.*/c[./]0[./]0[./]0"):
            fp.open(f"{web.url}/{store}")["data"][:3]


def test_a_web_server_is_only_read(web):
    assert "S3" in refusal("pack", EXAMPLE, f"{web.url}/out.zarr", status=2)
    assert not web.requests


@pytest.mark.parametrize(
    "call",
    [
        "info URL",
        "info IN URL",
        "pack URL out.zarr",
        "pack IN URL",
        "pack IN URL --overwrite",
        "verify URL",
        "verify URL --against IN",
        "unpack URL out.npy",
    ],
)
def test_a_secret_in_a_url_is_neither_sent_nor_shown(web, call):
    for url in web.url.replace("//", "//me:secret@"), f"{web.url}/in.zarr?token=secret":
        arguments = [{"URL": url, "IN": EXAMPLE}.get(word, word) for word in call.split()]
        assert "secret" not in refusal(*arguments, status=2)
    assert not web.requests


@pytest.mark.parametrize("writer", ["ours", "zarr-python"])
def test_a_store_that_is_replaced_on_its_server_gives_no_mix(web, writer):
    def write(values):
        if writer == "ours":
            return fp.pack(values, "out.zarr", chunks=(10, 64, 64), overwrite=True)
        group = zarr.create_group(
            "out.zarr", overwrite=True, attributes={"sum": float(values.sum())}
        )
        group.create_array("data", data=values, chunks=(10, 64, 64))
        return zarr.consolidate_metadata("out.zarr")

    write(VALUES)
    field = fp.open(f"{web.url}/out.zarr")["data"]
    assert_same_bits(field[0], VALUES[0])
    write(-VALUES)
    with pytest.raises(OSError, match=r"changed since it was opened|it is stale"):
        field[...]
