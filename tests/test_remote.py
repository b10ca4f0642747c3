"""Stores in S3 and on web servers. Both run here, on loopback."""

import gzip
import os
import time
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
import zarr
from servers import gateway_to, serving, web_server
from support import EXAMPLE, assert_same_bits, files, random_bits, refusal, run, wave

VALUES = wave((70, 64, 64))


def objects(bucket):
    return {item.key: item.get()["Body"].read() for item in bucket.objects.all()}


def upload(bucket, folder):
    for key, content in files(folder).items():
        bucket.put_object(Key=f"{folder}/{key}", Body=content)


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
    upload(bucket, "in.zarr")
    run("pack", "s3://runs/in.zarr", "s3://runs/out.zarr")
    assert_same_bits(fp.open("s3://runs/out.zarr")["a/b"][...], VALUES)
    bucket.Object("out.zarr/a/b/c.0.0.0").delete()
    assert "is missing" in refusal("verify", "s3://runs/out.zarr")
    assert "no zarr.json" in refusal("info", "s3://runs/none.zarr")


def test_folder_markers_are_no_objects(bucket):
    markers = ["out.zarr/", "out.zarr.partial/", "out.zarr/data/", "out.zarr/empty_$folder$"]
    for key in [*markers, "in.zarr/", "in.zarr/a/", "in.zarr/a/c/", "in.zarr/a/c/0/", "in.zarr/b/"]:
        bucket.put_object(Key=key, Body=b"")
    zarr.create_group("in.zarr").create_array("a", data=VALUES, chunks=(40, 40, 40))
    upload(bucket, "in.zarr")
    run("pack", "s3://runs/in.zarr", "s3://runs/out.zarr")
    assert_same_bits(fp.open("s3://runs/out.zarr")["a"][...], VALUES)
    run("pack", EXAMPLE, "s3://runs/out.zarr", "--overwrite")
    run("verify", "s3://runs/out.zarr", "--against", EXAMPLE)
    assert [key for key in objects(bucket) if key.startswith("out.zarr/a/")] == []


def test_s3_objects_that_were_uploaded_gzipped(bucket):
    def compress(key):
        body = gzip.compress(Path(key).read_bytes())
        bucket.put_object(Key=key, Body=body, ContentEncoding="gzip")

    fp.pack(VALUES, "out.zarr")
    upload(bucket, "out.zarr")
    compress("out.zarr/zarr.json")
    assert_same_bits(fp.open("s3://runs/out.zarr")["data"][...], VALUES)
    compress("out.zarr/data/c.0.0.0")
    with pytest.raises(OSError, match="Content-Encoding is gzip"):
        fp.open("s3://runs/out.zarr")["data"][...]


@pytest.fixture
def gateway(bucket, moto, monkeypatch):
    with gateway_to(moto) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server


def unfinished_uploads(bucket):
    return [upload.object_key for upload in bucket.multipart_uploads.all()]


def noise(mebibytes):
    return random_bits((mebibytes, 512, 512), np.int32)


def test_a_large_shard_goes_in_equal_parts(bucket, gateway):
    failures = [503]
    gateway.rule = lambda request: request.is_part and failures and failures.pop()
    for output in "s3://runs/out.zarr", "out.zarr":
        fp.pack(noise(12), output, codec="none")
    assert objects(bucket) == {f"out.zarr/{key}": data for key, data in files("out.zarr").items()}
    parts = {request.path: request.size for request in gateway.requests if request.is_part}
    assert [size == 5 << 20 for _, size in sorted(parts.items())] == [True, True, False]
    assert unfinished_uploads(bucket) == []


@pytest.mark.parametrize("mebibytes", [12, 60])
def test_a_failed_part_leaves_the_old_store_and_no_parts(bucket, gateway, mebibytes):
    fp.pack(VALUES, "s3://runs/out.zarr")
    before = objects(bucket)
    gateway.rule = lambda request: "partNumber=2&" in request.path and 400
    with pytest.raises(OSError, match=r"out\.zarr.*400"):
        fp.pack(noise(mebibytes), "s3://runs/out.zarr", codec="none", overwrite=True)
    assert objects(bucket) == before
    assert unfinished_uploads(bucket) == []


def test_a_large_upload_may_outlast_a_stall(bucket, gateway, monkeypatch):
    monkeypatch.setenv("FIELDPACK_STALL_SECONDS", "1")
    gateway.rule = lambda request: request.size > 1 << 20 and time.sleep(1.5)
    fp.pack(noise(4), "s3://runs/out.zarr", codec="none")
    assert_same_bits(fp.open("s3://runs/out.zarr")["data"][...], noise(4))


def test_an_upload_without_an_answer_ends(bucket, gateway, monkeypatch):
    monkeypatch.setenv("FIELDPACK_STALL_SECONDS", "0.3")
    gateway.rule = lambda request: request.path.endswith("/c.0") and "says nothing"
    with pytest.raises(OSError, match="does not answer"):
        fp.pack(VALUES[0, 0], "s3://runs/out.zarr")
    assert objects(bucket) == {}


def ignore_conditions(request):
    del request.headers["If-Match"]
    del request.headers["If-None-Match"]


SERVICES = {
    "has conditions": lambda _: None,
    "ignores them": ignore_conditions,
    "lacks them": lambda request: request.is_conditional and 501,
    "rejects them": lambda request: request.is_conditional and 400,
    "matches no tag": lambda request: "If-Match" in request.headers and 412,
}


@pytest.mark.parametrize("service", SERVICES)
def test_any_service_is_written_and_a_rival_is_noticed(bucket, gateway, service):
    gateway.rule = SERVICES[service]
    for values in VALUES, -VALUES:
        fp.pack(values, "s3://runs/out.zarr", overwrite=True)
        assert_same_bits(fp.open("s3://runs/out.zarr")["data"][...], values)

    def let_a_rival_in(request):
        if "x-amz-copy-source" in request.headers:
            bucket.put_object(Key="out.zarr/zarr.json", Body=b"a rival's")
        return SERVICES[service](request)

    gateway.rule = let_a_rival_in
    with pytest.raises(FileExistsError, match="another run has replaced it"):
        fp.pack(VALUES, "s3://runs/out.zarr", overwrite=True)
    assert objects(bucket)["out.zarr/zarr.json"] == b"a rival's"


@pytest.mark.parametrize("exists", [False, True])
def test_a_condition_stops_a_rival_of_the_last_moment(bucket, gateway, exists):
    def let_a_rival_in(request):
        if request.method == "PUT" and request.path.endswith("/out.zarr/zarr.json"):
            bucket.put_object(Key="out.zarr/zarr.json", Body=b"a rival's")

    if exists:
        fp.pack(VALUES, "s3://runs/out.zarr")
    gateway.rule = let_a_rival_in
    with pytest.raises(FileExistsError, match="another run has replaced it"):
        fp.pack(VALUES, "s3://runs/out.zarr", overwrite=True)
    assert objects(bucket)["out.zarr/zarr.json"] == b"a rival's"


@pytest.fixture(params=["s3", "http"])
def only_get(request, gateway):
    """The URL of a bucket whose policy has `s3:GetObject` alone."""
    gateway.missing = 403

    def allow_only_get(asked):
        # The mock takes any signature, and refuses a request without one.
        if "Authorization" not in asked.headers:
            asked.headers["Authorization"] = (
                "AWS4-HMAC-SHA256 Credential=test/20000101/us-east-1/s3/aws4_request"
            )
        return (asked.method != "GET" or "?" in asked.path) and 403

    gateway.rule = allow_only_get
    return "s3://runs" if request.param == "s3" else f"{gateway.url}/runs"


def test_our_store_needs_only_get(bucket, only_get):
    run("pack", EXAMPLE, "in.zarr")
    upload(bucket, "in.zarr")
    run("verify", f"{only_get}/in.zarr", "--against", EXAMPLE)
    run("pack", f"{only_get}/in.zarr", "out.zarr")
    run("verify", "out.zarr", "--against", EXAMPLE)
    assert "none.zarr/zarr.json: the server answers 403" in refusal("info", f"{only_get}/none.zarr")


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_forbidden_chunk_is_fill_only_on_the_users_word(
    bucket, gateway, only_get, monkeypatch, zarr_format
):
    values = VALUES.copy()
    values[35:] = 0
    group = zarr.create_group("in.zarr", zarr_format=zarr_format)
    group.create_array("a/b", data=values, chunks=(35, 64, 64), attributes={"units": "K"})
    zarr.consolidate_metadata("in.zarr")
    upload(bucket, "in.zarr")
    field = fp.open(f"{only_get}/in.zarr")["a/b"]
    assert field.attrs["units"] == "K"
    assert_same_bits(field[:35], values[:35])
    with pytest.raises(OSError, match=r"1.0.0: .*403.*AccessDenied.*FORBIDDEN_IS_MISSING"):
        field[...]

    monkeypatch.setenv("FIELDPACK_FORBIDDEN_IS_MISSING", "true")
    field = fp.open(f"{only_get}/in.zarr")["a/b"]
    assert_same_bits(field[...], values)
    # The credentials expire.
    gateway.rule = lambda _: 403
    with pytest.raises(OSError, match="403"):
        field[...]


@pytest.fixture
def web():
    with web_server() as server:
        yield server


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
    "fault", [403, 404, 405, 500, "another range", "hangs up", "says less", "uses brotli"]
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


@pytest.mark.parametrize(
    "habits",
    [
        {"has no lengths"},
        {"gzips"},
        {"ignores ranges"},
        {"has no lengths", "gzips", "ignores ranges", "has tags"},
    ],
    ids=lambda habits: ", ".join(sorted(habits)),
)
def test_whatever_http_allows_gives_the_same_values(web, habits):
    web.habits = habits
    fp.pack(VALUES, "ours.zarr")
    zarr.create_array("shards.zarr", data=VALUES, chunks=(35, 32, 32), shards=(70, 64, 32))
    zarr.create_group("old.zarr", zarr_format=2).create_array("data", data=VALUES)
    zarr.consolidate_metadata("old.zarr")
    for store in "ours.zarr", "shards.zarr", "old.zarr":
        field = fp.open(f"{web.url}/{store}")["data"]
        assert_same_bits(field[40:, 3], VALUES[40:, 3])
        assert_same_bits(field[...], VALUES)
    run("verify", f"{web.url}/ours.zarr")


@pytest.mark.parametrize("fault", ["hangs up", "cuts its gzip"])
def test_a_whole_object_that_is_cut_short_is_retried_or_refused(web, fault):
    web.habits = {"has no lengths", "gzips", "ignores ranges", "has tags"}
    fp.pack(VALUES, "out.zarr")
    field = fp.open(f"{web.url}/out.zarr")["data"]
    web.faults.append(fault)
    if fault == "cuts its gzip":
        with pytest.raises(OSError, match=r"c\.0\.0\.0: receiving it"):
            field[...]
    assert_same_bits(field[...], VALUES)


def test_a_server_without_ranges_sends_each_version_of_a_shard_once(web):
    web.habits = {"ignores ranges", "has tags"}
    array = zarr.create_array("in.zarr", data=VALUES, chunks=(70, 8, 8), shards=VALUES.shape)
    field = fp.open(f"{web.url}/in.zarr")["data"]
    for values in VALUES, -VALUES:
        array[...] = values
        web.sent.clear()
        for column in range(0, 40, 8):
            assert_same_bits(field[:, column, 0], values[:, column, 0])
        assert web.sent.count("/in.zarr/c/0/0/0") == 1


def test_pythons_own_web_server_is_read():
    statuses = []

    class Noting(SimpleHTTPRequestHandler):
        def log_request(self, code):
            statuses.append(code)

    fp.pack(VALUES, "out.zarr")
    with serving(Noting) as server:
        assert_same_bits(fp.open(f"{server.url}/out.zarr")["data"][...], VALUES)
    assert statuses[:2] == [200, 200]
    assert set(statuses[2:]) == {304}


def test_a_slow_download_has_no_limit(web, monkeypatch):
    monkeypatch.setenv("FIELDPACK_STALL_SECONDS", "1")
    zarr.create_array("in.zarr", data=VALUES, chunks=VALUES.shape)
    web.faults[:] = ["trickles"] * 1000
    assert_same_bits(fp.open(f"{web.url}/in.zarr")["data"][...], VALUES)


@pytest.mark.parametrize("fault", ["says nothing", "stalls"])
def test_a_stalled_download_ends(web, monkeypatch, fault):
    monkeypatch.setenv("FIELDPACK_STALL_SECONDS", "0.1")
    fp.pack(VALUES, "out.zarr")
    web.faults[:] = [fault] * 1000
    with pytest.raises(OSError, match="does not answer, or has stopped sending"):
        fp.open(f"{web.url}/out.zarr")["data"][...]


@pytest.mark.parametrize("name", ["FIELDPACK_STALL_SECONDS", "FIELDPACK_FORBIDDEN_IS_MISSING"])
def test_a_wrong_setting_is_named(web, name):
    assert name in refusal("info", f"{web.url}/a.zarr", status=2, env=os.environ | {name: "-1"})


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
