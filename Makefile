PREFIX ?= /usr/local
PROFILE ?= release
PYTHON ?= python3
PYTHON_FOR_NEWEST ?= python3.13
VENV ?= .venv
JNA ?= /usr/share/java/jna.jar
FUZZ ?= zfp predictive chunks store tables vlsv vdf files hdf5 texts
FUZZ_SECONDS ?= 600
# The real fields and VLSV files, for tests and benchmarks. Tests that need them skip without.
export FIELDPACK_DATA ?= $(abspath ../shared/data)

BIN := $(abspath $(VENV))/bin
BUILT := $(or $(CARGO_TARGET_DIR),target)/$(PROFILE:dev=debug)
SHARED := $(if $(filter Darwin,$(shell uname)),dylib,so)
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
INTO := $(DESTDIR)$(PREFIX)
# What stands in for other projects' libraries goes here, where no program finds it unasked.
OWN := $(INTO)/lib/fieldpack
LIBZFP := $(if $(filter dylib,$(SHARED)),libzfp.1.dylib,libzfp.so.1)
# Built together, they agree on their dependencies' features, and so share one build of the codecs.
BUILD_ALL := cargo build --locked --profile $(PROFILE) \
  -p fieldpack-cli -p fieldpack-c -p fieldpack-hdf5 -p fieldpack-libzfp
DEVELOP := PATH="$(BIN):$$PATH" VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop
# For an emulated ARM: the folder of a Rust that has that target's standard library, and the emulator.
ARM_RUST ?= $(shell rustc --print sysroot)
export ARM_RUNNER ?= qemu-aarch64 -L /usr/aarch64-linux-gnu
ARM_CARGO = PATH="$(ARM_RUST)/bin:$$PATH" \
  CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
  CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="$(ARM_RUNNER)" cargo
ARM_FLAGS := --locked --release --ignore-rust-version --target aarch64-unknown-linux-gnu \
  --target-dir target/arm -p fieldpack-zfp -p fieldpack-predictive -p fieldpack-count
# For the fuzzers: the address sanitizer, and the counters from which libFuzzer learns what an input reaches.
HOST = $(shell rustc --print host-tuple)
FUZZERS = $(or $(CARGO_TARGET_DIR),target)/$(HOST)/fuzz
FUZZ_FLAGS := -Zsanitizer=address -Cpasses=sancov-module \
  $(addprefix -Cllvm-args=-sanitizer-coverage-,level=3 inline-8bit-counters pc-table trace-compares)

.PHONY: test lint bench fuzz zarr-releases header ptx install install-java
.PHONY: test-arm arm-codecs arm-bytes bench-arm

test: $(VENV)/ready
	cargo test --locked --workspace --exclude fieldpack-python --exclude fieldpack-bench \
	  --exclude fieldpack-count --exclude zarrs-peer
	$(DEVELOP)
	$(BIN)/pytest -n auto --dist loadgroup

lint: $(VENV)/ready
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked -p fieldpack --no-default-features -- -D warnings
	tree=$$(cargo tree --locked -p fieldpack --no-default-features -e normal) && ! echo "$$tree" | grep tokio
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

# BENCH names some of the parts, as in `make bench BENCH="codec vlsv"`.
bench: $(VENV)/ready
	$(BIN)/pip install --quiet --group bench
	$(DEVELOP) --release
	$(BIN)/python -m bench $(BENCH)

# What the fuzzers find stays in target/, until it is mended and moved to fuzz/regressions.
# A thread that has yet to exit would pass for a leak. Naming the host as the target keeps the flags
# from build scripts.
fuzz: export RUSTC_BOOTSTRAP = 1
fuzz: export RUSTFLAGS = $(FUZZ_FLAGS)
fuzz: export ASAN_OPTIONS = detect_leaks=0:detect_odr_violation=0
fuzz:
	cargo build --locked --profile fuzz --target $(HOST) -p fieldpack-fuzz --features libfuzzer
	$(FUZZERS)/made_seeds target/corpus
	for target in $(FUZZ); do \
	  mkdir -p target/corpus/$$target && \
	  $(FUZZERS)/$$target target/corpus/$$target fuzz/seeds/$$target \
	    -max_total_time=$(FUZZ_SECONDS) -mutate_depth=2 -timeout=20 -malloc_limit_mb=512 \
	    -artifact_prefix=target/corpus/$$target- || exit; \
	done

# The oldest and the newest zarr-python 3 read what `--codec delta` writes, and try to edit it.
# PYTHON_FOR_NEWEST must be as new as that release wants.
zarr-releases: $(VENV)/ready
	$(DEVELOP)
	$(PYTHON) -m venv target/zarr-oldest
	target/zarr-oldest/bin/pip install --quiet zarr==3.0.8 numcodecs==0.14.1 'numpy<2' \
	  xarray==2025.1.2 pcodec==1.0.0
	$(PYTHON_FOR_NEWEST) -m venv target/zarr-newest
	target/zarr-newest/bin/pip install --quiet --upgrade zarr numcodecs xarray pcodec
	FIELDPACK_OTHER_PYTHONS=$(CURDIR)/target/zarr-oldest/bin/python:$(CURDIR)/target/zarr-newest/bin/python \
	  $(BIN)/pytest tests/test_zarr_delta.py -k zarr_python

# Both codecs' tests on an emulated ARM, and a comparison of its bytes with this processor's.
# The portable path is left out, since `make test` runs the same code.
test-arm: arm-codecs arm-bytes

arm-codecs: export FIELDPACK_SEED_STEP = 19
arm-codecs:
	$(ARM_CARGO) build $(ARM_FLAGS) --bins --tests
	$(ARM_CARGO) test $(ARM_FLAGS) --tests -- --skip portable

# This needs what `arm-codecs` and `test` have built.
arm-bytes: $(VENV)/ready
	$(BIN)/pytest tests/arm/same_bytes.py

bench-arm: $(VENV)/ready
	$(ARM_CARGO) build $(ARM_FLAGS) --features fieldpack-count/portable
	$(BIN)/python -m bench on_arm

header:
	REWRITE_HEADER=1 cargo test -p fieldpack-c --test generated

ptx: $(VENV)/ready
	REWRITE_HEADER=1 cargo test -p fieldpack-cuda --test order
	$(BIN)/python crates/cuda/kernels/nvrtc.py crates/cuda/kernels/kernels.ptx

install:
	$(BUILD_ALL)
	install -d "$(INTO)/bin" "$(INTO)/include" "$(INTO)/lib/pkgconfig" "$(INTO)/lib/cmake/fieldpack"
	install $(BUILT)/fieldpack "$(INTO)/bin"
	install $(BUILT)/libfieldpack_c.$(SHARED) "$(INTO)/lib/libfieldpack.$(SHARED)"
	install -m 644 $(BUILT)/libfieldpack_c.a "$(INTO)/lib/libfieldpack.a"
	install -m 644 bindings/c/include/*.h bindings/fortran/*.f90 "$(INTO)/include"
	install -m 644 bindings/c/fieldpack-config.cmake "$(INTO)/lib/cmake/fieldpack"
	sed 's/@VERSION@/$(VERSION)/' bindings/c/fieldpack.pc.in > "$(INTO)/lib/pkgconfig/fieldpack.pc"
	install -d "$(OWN)/hdf5" "$(OWN)/zfp" "$(OWN)/zfp-8"
	install $(BUILT)/libfieldpack_hdf5.$(SHARED) "$(OWN)/hdf5"
	install $(BUILT)/libfieldpack_libzfp.$(SHARED) "$(OWN)/zfp/$(LIBZFP)"
	$(BUILD_ALL) --features fieldpack-libzfp/byte-words
	install $(BUILT)/libfieldpack_libzfp.$(SHARED) "$(OWN)/zfp-8/$(LIBZFP)"

install-java:
	javac --release 17 -Xlint:all,-path -Werror -cp $(JNA) -d $(BUILT)/java bindings/java/fieldpack/*.java
	install -d "$(INTO)/share/java"
	jar --create --file "$(INTO)/share/java/fieldpack.jar" -C $(BUILT)/java .

$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet 'pip>=25.1'
	$(BIN)/pip install --quiet --group test
	touch $@
