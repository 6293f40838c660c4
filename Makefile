# Every target installs what it needs first. See docs/development.md.

BUILD ?= build
BUILD_TYPE ?= Release
PREFIX ?= $(HOME)/.local
JOBS ?= $(shell nproc)
CACHE := $(or $(PENSTOCK_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/penstock)

export PATH := $(CURDIR)/node_modules/.bin:$(CURDIR)/.tools/build/bin:$(PATH)
export PENSTOCK_BUILD := $(abspath $(BUILD))
export CCACHE_DIR := $(CACHE)/ccache
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1
export CCACHE_DEPEND := 1
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime

.PHONY: build configure demo test test-all test-tools unit-test lint format soak fuzz bench install package clean

build: configure
	@cmake --build $(BUILD) --parallel $(JOBS) -- -k 10

configure:
	@scripts/setup build
	@scripts/setup node
	@scripts/configure $(BUILD) -DCMAKE_BUILD_TYPE=$(BUILD_TYPE) -DPENSTOCK_SANITIZE=$(SANITIZE)

demo: build
	@$(BUILD)/bin/penstock demo

test-tools:
	@scripts/setup servers
	@scripts/setup debian

unit-test: configure
	@cmake --build $(BUILD) --parallel $(JOBS) --target unit_tests
	@ctest --test-dir $(BUILD) --output-on-failure

# TESTS selects end-to-end files by name, as in `make test TESTS=postgres`.
test: build test-tools $(if $(TESTS),,unit-test)
	@vitest run --project quick $(TESTS)

test-all: build test-tools $(if $(TESTS),,unit-test)
	@scripts/setup trino
	@vitest run --project quick --project slow $(TESTS)

lint: configure
	@scripts/setup lint
	@cmake --build $(BUILD) --target console console_types
	@JOBS=$(JOBS) scripts/lint $(BUILD) $(FILES)

format: configure
	@scripts/setup lint
	@scripts/lint --format

# Runs the fault and load tests at full duration, and the tests of the largest limits.
soak: build test-tools
	@FAULT_ROUNDS=200 LOAD_SECONDS=600 vitest run --no-file-parallelism $(or $(TESTS),tests/faults)

# ONLY selects fuzz targets by name, and SECONDS is the duration of each run.
fuzz:
	@scripts/setup build
	@scripts/setup fuzz
	@JOBS=$(JOBS) scripts/fuzz build-fuzz $(or $(SECONDS),30) $(ONLY)

bench: build test-tools
	@scripts/setup peers
	@node bench/main.ts $(ONLY)

install: build
	@scripts/install $(BUILD) "$(PREFIX)"
	@echo "Installed $(PREFIX)/bin/penstock and $(PREFIX)/bin/connection"

package: build
	@scripts/package $(BUILD) dist

clean:
	rm -rf $(BUILD)
