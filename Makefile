# The short way in: CMake does the work. On Debian 12, what is missing is installed first.

BUILD ?= build
JOBS ?= $(shell nproc)
# Sources compile in batches, which is several times faster from cold. See CONTRIBUTING.md.
UNITY ?= ON
CMAKE_FLAGS ?=

export CCACHE_BASEDIR ?= $(CURDIR)

.PHONY: program configure everything demo package test test-threads test-web bench lint format clean

program: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target installable

configure:
	@scripts/install-packages build
	cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DCMAKE_UNITY_BUILD=$(UNITY) $(CMAKE_FLAGS)

everything: configure
	cmake --build $(BUILD) --parallel $(JOBS)

demo: program
	@scripts/demo $(BUILD)

package: program
	@scripts/install-packages package
	scripts/package $(BUILD)

test: everything
	@test -d ../shared || echo "There is no ../shared, so the tests on public files will be skipped."
	ctest --test-dir $(BUILD) --parallel $$((2 * $(JOBS))) --output-on-failure --no-tests=error

# ThreadSanitizer needs the address space laid out as it expects.
test-threads: program
	cmake --build $(BUILD) --parallel $(JOBS) --target yieldgraph-tsan
	YIELDGRAPH=$(BUILD)/yieldgraph-tsan setarch -R python3 -B tests/live/test_load.py Together

test-web: program
	scripts/test-web $(BUILD)

# BENCH_FLAGS chooses parts and sizes: bench/cluster.py --help
bench: program
	@scripts/install-packages bench
	cmake --build $(BUILD) --parallel $(JOBS) --target yieldgraph-load
	bench/cluster.py --program $(BUILD)/yieldgraph --generator $(BUILD)/yieldgraph-load $(BENCH_FLAGS)

lint: everything
	scripts/lint
	scripts/lint-web
	scripts/tidy.py --build $(BUILD) --jobs $(JOBS)

format:
	scripts/lint --fix
	scripts/lint-web --fix

clean:
	rm -rf $(BUILD)
