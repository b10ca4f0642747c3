"""Programs that were built for libzfp give the same results with our library in its place."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import zfpy
from support import ROOT, build, program, wave

# They need `make install`, which builds in one folder.
pytestmark = pytest.mark.xdist_group("install")
SOURCES = ROOT / "tests/libzfp"


def compiled(compiler, source):
    """A program that is built against Debian's header and library."""
    if not Path("/usr/include/zfp.h").exists():
        pytest.skip("libzfp-dev is not installed")
    build(program(compiler), "-Wall", "-Werror", SOURCES / source, "-lzfp", "-lm", cwd=".")
    return "./a.out"


def run(*command, **environment):
    settings = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(command, capture_output=True, text=True, env=settings)
    assert done.returncode == 0, done.stderr
    return done


def assert_same_lines(found, expected):
    """Shows the first difference, where pytest would spend minutes on all of them."""
    assert len(expected.splitlines()) > 500
    for pair in zip(found.splitlines(), expected.splitlines(), strict=True):
        assert pair[0] == pair[1]


@pytest.fixture
def byte_words(prefix):
    """The folder of the library that pads as Debian's does."""
    return prefix / "lib/fieldpack/zfp-8"


@pytest.fixture
def long_words(prefix):
    """The folder of the library that pads as libzfp does by default."""
    return prefix / "lib/fieldpack/zfp"


@pytest.fixture
def default_libzfp():
    """The libzfp in zfpy's wheel, which has the default of 64-bit words."""
    (library,) = Path(zfpy.__file__).with_name("zfpy.libs").glob("libzfp*")
    return library


def test_it_is_loaded_only_when_asked_for(prefix, long_words):
    assert not list(prefix.glob("lib/libzfp*"))
    assert str(long_words) in run("ldd", program("zfp"), LD_LIBRARY_PATH=long_words).stdout
    # A preloaded library stands in for the one of its soname.
    loaded = run("ldd", program("zfp"), LD_PRELOAD=long_words / "libzfp.so.1").stdout
    assert loaded.count("libzfp") == 1


def test_it_exports_what_libzfp_does(long_words, default_libzfp):
    def symbols(library):
        names = run("nm", "-D", "--defined-only", "-j", library).stdout.split()
        return {name for name in names if not name.startswith("_")}

    assert symbols(long_words / "libzfp.so.1") == symbols(default_libzfp)


def test_every_call_with_both_sizes_of_word(byte_words, long_words, default_libzfp):
    transcript = compiled("cc", "transcript.c")
    assert_same_lines(run(transcript, LD_LIBRARY_PATH=byte_words).stdout, run(transcript).stdout)
    assert_same_lines(
        run(transcript, LD_LIBRARY_PATH=long_words).stdout,
        run(transcript, LD_PRELOAD=default_libzfp).stdout,
    )


def test_the_cpp_arrays(byte_words):
    arrays = compiled("g++", "arrays.cpp")
    assert_same_lines(run(arrays, LD_LIBRARY_PATH=byte_words).stdout, run(arrays).stdout)


def test_short_buffers_and_wrong_arguments_fail_with_their_cause(byte_words, long_words):
    safety = compiled("cc", "safety.c")
    for folder in byte_words, long_words:
        messages = run(safety, LD_LIBRARY_PATH=folder).stderr.splitlines()
        assert "fieldpack: zfp_decompress: the ZFP stream is truncated" in messages
        assert any("zfp_compress: lossy ZFP cannot store NaN" in line for line in messages)
        assert not any("internal error" in line for line in messages)


def test_the_command_in_the_docs(prefix):
    wave((32, 48, 64)).tofile("field.raw")
    command = re.search(
        "^LD_LIBRARY_PATH=.*", (ROOT / "docs/guides/use-it-as-your-zfp.md").read_text(), re.M
    )[0]
    run(program("zfp"), *command.split()[2:])
    expected = Path("field.zfp").read_bytes()
    assert "fieldpack/zfp-8" in run("bash", "-c", command, PREFIX=prefix, LD_DEBUG="files").stderr
    assert Path("field.zfp").read_bytes() == expected


@pytest.mark.parametrize("mode", ["-a 1e-3", "-r 7.3", "-p 14", "-R", "-c 20 900 24 -8"])
@pytest.mark.parametrize("policy", ["serial", "omp", "omp=3,100"])
def test_the_program_zfp(byte_words, mode, policy):
    # So many values are shared out among three threads.
    values = wave((70, 75, 81))
    values.tofile("field")
    encode = f"-h -f -3 81 75 70 {mode} -i field -z stream".split()
    decode = ["-h", "-z", "stream", "-o", "decoded"]

    run(program("zfp"), *encode)
    run("zfp", *decode)
    stream = Path("stream").read_bytes()
    decoded = Path("decoded").read_bytes()
    assert np.frombuffer(decoded, "f4").size == values.size

    run("zfp", "-x", policy, *encode, LD_LIBRARY_PATH=byte_words)
    run("zfp", "-x", policy, *decode, LD_LIBRARY_PATH=byte_words)
    assert Path("stream").read_bytes() == stream
    assert Path("decoded").read_bytes() == decoded
