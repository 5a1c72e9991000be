# Every target does its own set-up: system packages, the virtual environment and the build.

PYTHON ?= python3
# A development build names one GPU architecture: this machine's, or else Hopper's.
CUDA_ARCH ?= $(or $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -m1 -x '[0-9.]*' | tr -d .),90)
CONDA ?= $(firstword $(shell command -v micromamba || command -v mamba || command -v conda))

BIN := .venv/bin
BUILD := build/main
DIST := dist
STUB := python/ogive/_core.pyi
SYCL := $(CURDIR)/build/sycl
JOBS := $(shell nproc)
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(JOBS)

CTEST := ctest --test-dir $(BUILD) --output-on-failure --no-tests=error -j $(JOBS)
PYTEST := $(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal
CPU_TESTS := -G Ninja -DOGIVE_CUDA=OFF -DOGIVE_TESTS=ON
QEMU := qemu-aarch64 -L /usr/aarch64-linux-gnu
WINE := env WINEPREFIX=$(CURDIR)/build/wine WINEDEBUG=-all wine
WINDOWS_PYTHON := $(CURDIR)/build/windows-python
WINDOWS_SITE := $(WINDOWS_PYTHON)/Lib/site-packages
PYTHON_VERSION = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())')
# These need Polars or uproot, which Wine 8 cannot load, or start a cluster.
NOT_UNDER_WINE := _arrays/test_columns _axes/test_axis_kinds _histogram/test_broadcasting _io/test_exchange test_docs \
  _dask/test_dask_cluster
# Debian has no Highway or GoogleTest for Windows or macOS, so those builds compile them.
FROM_SOURCE := -DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON -DFETCHCONTENT_SOURCE_DIR_HIGHWAY=$(CURDIR)/build/highway/source \
  -DOGIVE_GOOGLETEST_SOURCE=/usr/src/googletest
# Runs test program $(1) on every core, less the GPUs' tests and the patterns $(2). The number of shards is odd, so
# that none gets all of the slowest SIMD target.
SHARDS := $(shell echo $$((2 * $(JOBS) + 1)))
in_shards = seq 0 $$(($(SHARDS) - 1)) | GTEST_TOTAL_SHARDS=$(SHARDS) xargs -P $(JOBS) -I @ \
  env GTEST_SHARD_INDEX=@ $(1) --gtest_brief=1 --gtest_filter='-*/cuda_*:*/sycl_*:*/hip_*:$(2)'
# The SYCL runtime needs its own libstdc++ to be loaded first.
WITH_SYCL := LD_LIBRARY_PATH=$(SYCL)/lib$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}
# The GPU vendors' runtimes must match the user's driver and array library, so a wheel does not bundle them.
UNBUNDLED := libcuda libamdhip64 libsycl libimf libintlc libirng libsvml

.PHONY: demo test test-frameworks test-large test-differential test-sanitize test-arm test-windows \
  test-windows-python check-macos test-sycl check-hip test-packages wheel sdist lint format bench bench-gpu \
  bench-classes bench-sycl package programs clean
.NOTPARALLEL:

demo: package
	$(BIN)/python examples/demo.py demo.png

test: programs
	$(CTEST)
	$(PYTEST)

# ogive.torch and ogive.jax, and the tests of the plain functions that `make test` skips without those two.
test-frameworks: build/frameworks.done package
	$(PYTEST) tests/frameworks
	$(PYTEST) -k 'torch or jax or tensor or examples_give'

# Takes minutes, and all the memory of a GPU. What needs more memory than there is, it skips.
test-large: package test-differential
	$(BIN)/python -m pytest -q tests/large

# Each core takes a share of 100,000 seeds.
test-differential: ON = *
test-differential: programs
	share=$$((99999 / $(JOBS) + 1)); seq 0 $$share 99999 | $(WITH_SYCL) OGIVE_PROBLEMS=$$share xargs -P $(JOBS) -I @ \
	  env OGIVE_FIRST_SEED=@ $(BUILD)/bin/ogive_tests --gtest_filter='*/Differential.*/$(ON)' --gtest_brief=1

test-sanitize: build/system.done
	cmake -S . -B build/sanitize $(CPU_TESTS) -DOGIVE_SANITIZE=ON
	cmake --build build/sanitize --target ogive_tests ogive_tests_memory
	build/sanitize/bin/ogive_tests_memory --gtest_brief=1
	$(call in_shards,build/sanitize/bin/ogive_tests)

# qemu itself aborts when a forked child starts a thread.
test-arm: build/arm64.done
	cmake -S . -B build/arm $(CPU_TESTS) --toolchain cmake/aarch64.cmake -DCMAKE_FIND_ROOT_PATH=$(CURDIR)/build/arm64
	cmake --build build/arm --target ogive_tests
	$(QEMU) build/arm/bin/ogive_tests --gtest_list_tests | grep -q cpu_NEON
	$(call in_shards,$(QEMU) build/arm/bin/ogive_tests,*Fork*)

test-windows: build/mingw.done
	cmake -S . -B build/windows $(CPU_TESTS) $(FROM_SOURCE) --toolchain cmake/mingw.cmake
	cmake --build build/windows --target ogive_tests example_cpu
	$(WINE) build/windows/bin/example_cpu.exe | grep '^4 short gaps and 2 long'
	$(call in_shards,$(WINE) build/windows/bin/ogive_tests.exe)

# Python for Windows, under Wine. NumPy needs conda's copy of the C library, since Wine's lacks some functions.
# The package is copied, not installed, so it has no version to test.
test-windows-python: build/mingw.done build/windows-python.done
	cmake -S . -B build/windows $(CPU_TESTS) $(FROM_SOURCE) --toolchain cmake/mingw.cmake -DOGIVE_PYTHON=ON \
	  -DPython_EXECUTABLE=$(CURDIR)/$(BIN)/python -DPython_INCLUDE_DIR=$(WINDOWS_PYTHON)/include \
	  -DPython_LIBRARY=$(WINDOWS_PYTHON)/libs/python$(subst .,,$(PYTHON_VERSION)).lib
	cmake --build build/windows --target _core
	rm -rf $(WINDOWS_SITE)/ogive && cp -r python/ogive $(WINDOWS_SITE)
	cp build/windows/bin/*.dll $(WINDOWS_SITE)/ogive && cp build/windows/bin/_core.* $(WINDOWS_SITE)/ogive/_core.pyd
	WINEDLLOVERRIDES=ucrtbase=n,b WINEPATH=$(WINDOWS_PYTHON)/Library/bin \
	  $(WINE) $(WINDOWS_PYTHON)/python.exe -m pytest -q -k 'not (cuda or sycl or hip or the_version)' \
	  $(NOT_UNDER_WINE:%=--ignore tests/python/%.py)

# Compiles and links for Apple silicon. Nothing is run, so nothing is optimised.
check-macos: build/zig.done
	cmake -S . -B build/macos $(CPU_TESTS) $(FROM_SOURCE) --toolchain cmake/macos.cmake -DCMAKE_CXX_FLAGS_RELEASE=-O0
	cmake --build build/macos --target ogive_tests ogive_tests_memory example_cpu

test-sycl: build/sycl.done programs
	$(WITH_SYCL) $(BIN)/python -c "import ogive; ogive.core.Queue('sycl')"
	$(CTEST) -R sycl
	$(WITH_SYCL) $(PYTEST) -k "sycl or usm"

check-hip: build/hip.done programs
	test -f $(BUILD)/lib/libogive_hip.so
	$(CTEST) -R 'hip|core'

test-packages: build/packaging.done
	scripts/apt-install ccache
	rm -rf build/dist
	. .ci/ccache.sh && $(MAKE) sdist wheel DIST=build/dist CMAKE_ARGS=-DOGIVE_CUDA=OFF && \
	  $(BIN)/python -m pytest -q tests/packages

# From an empty folder, so that no earlier CMAKE_ARGS linger.
wheel: build/packaging.done
	rm -rf build/wheel
	$(BIN)/pip wheel -q --no-build-isolation --no-deps . -Cbuild-dir=build/wheel -w build/wheel/bare
	PATH="$(CURDIR)/$(BIN):$$PATH" auditwheel repair $(UNBUNDLED:%=--exclude '%.so*') -w $(DIST) build/wheel/bare/*.whl

sdist: build/packaging.done
	$(BIN)/python -m build --sdist --no-isolation -o $(DIST)

lint: build/lint.done $(STUB)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=python $(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run -Werror $$(git ls-files '*.cpp' '*.hpp' '*.cu' '*.cuh')
	.ci/tidy

format: build/lint.done
	$(BIN)/ruff format
	$(BIN)/clang-format -i $$(git ls-files '*.cpp' '*.hpp' '*.cu' '*.cuh')

bench: package
	$(BIN)/pip install -q -r bench/requirements.txt
	$(BIN)/python bench/cpu.py
	$(BIN)/python bench/kde.py
	$(BIN)/python bench/memory.py

bench-gpu: package
	$(BIN)/pip install -q -r bench/requirements-gpu.txt
	cmake --build $(BUILD) --target ogive_bench_cuda
	$(BUILD)/bin/ogive_bench_cuda
	$(BIN)/python bench/gpu_calls.py
	$(BIN)/python bench/kde.py cuda tolerance
	$(BIN)/python bench/kde_gpu.py
	$(BIN)/python bench/frameworks.py
	$(BIN)/python bench/memory.py cuda
	$(BIN)/python bench/chart.py $(BUILD)/bin/ogive_bench_cuda

# Times jobs drawn from a seed for each class of work, on the CPU or with DEVICE=cuda. SEED=1 draws other jobs.
bench-classes: package
	$(BIN)/pip install -q $(if $(filter cuda,$(DEVICE)),torch,-r bench/requirements.txt)
	$(BIN)/python bench/classes.py --device $(or $(DEVICE),cpu) --seed $(or $(SEED),0)

bench-sycl: build/sycl.done package
	cmake --build $(BUILD) --target ogive_bench_sycl
	$(BUILD)/bin/ogive_bench_sycl

# Installs the Python package into .venv. Once the SYCL or HIP toolchain is set up, every build includes it.
package: .venv/done
	$(BIN)/pip install -q --no-build-isolation --no-deps --force-reinstall . -Cbuild-dir=$(BUILD) -Cbuild.targets=_core_stub \
	  -Ccmake.define.OGIVE_TESTS=ON -Ccmake.define.OGIVE_BENCHMARKS=ON \
	  -Ccmake.define.CMAKE_CUDA_ARCHITECTURES="$(CUDA_ARCH)" \
	  -Ccmake.define.OGIVE_SYCL_COMPILER="$$(test -f build/sycl.done && echo $(SYCL)/bin/icpx)" \
	  -Ccmake.define.OGIVE_HIP_COMPILER="$$(test -f build/hip.done && command -v hipcc)"
	cp -pu $(BUILD)/lib/_core.pyi $(STUB)

# mypy reads the extension's types from the stub that the build generates.
$(STUB): $(wildcard python/bindings/*)
	$(MAKE) package
	touch $@

programs: package
	cmake --build $(BUILD)

build/system.done:
	scripts/apt-install g++ cmake ninja-build git libhwy-dev libgtest-dev python3-dev python3-venv
	mkdir -p build && touch $@

.venv/done: requirements-dev.txt | build/system.done
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q 'pip>=23.1' -r requirements-dev.txt
	touch $@

build/lint.done: .ci/requirements.txt .venv/done
	$(BIN)/pip install -q -r .ci/requirements.txt
	touch $@

build/frameworks.done: requirements-frameworks.txt .venv/done
	$(BIN)/pip install -q -r requirements-frameworks.txt
	touch $@

build/packaging.done: .venv/done
	$(BIN)/pip install -q 'auditwheel>=6.2' build check-jsonschema cibuildwheel patchelf
	touch $@

# dpctl and oneDPL come without their dependencies, so that they use this compiler's runtime.
build/sycl.done: .venv/done
	$(if $(CONDA),,$(error The SYCL compiler comes from conda-forge: install micromamba, mamba or conda))
	test -x $(SYCL)/bin/icpx || $(CONDA) create -q -y -p $(SYCL) -c conda-forge dpcpp_linux-64=2025.3.2 intel-opencl-rt=2025.3.2
	$(BIN)/pip install -q --no-deps dpctl==0.21.1 onedpl-devel==2022.10.0
	touch $@

build/arm64.done: | build/system.done
	scripts/apt-install g++-aarch64-linux-gnu qemu-user
	scripts/unpack-arm64 build/arm64 libhwy-dev libhwy1 libgtest-dev
	touch $@

build/sources.done: | build/system.done
	scripts/apt-install googletest
	scripts/unpack-source build/highway highway
	touch $@

build/mingw.done: build/sources.done
	scripts/apt-install g++-mingw-w64-x86-64-posix wine wine64
	touch $@

# pip would leave out the last two, which only Windows needs.
build/windows-python.done: requirements-dev.txt .venv/done
	$(if $(CONDA),,$(error Python for Windows comes from conda-forge: install micromamba, mamba or conda))
	rm -rf $(WINDOWS_PYTHON)
	CONDA_SUBDIR=win-64 $(CONDA) create -q -y -p $(WINDOWS_PYTHON) -c conda-forge python=$(PYTHON_VERSION)
	$(BIN)/pip install -q --no-compile --only-binary=:all: --platform win_amd64 --target $(WINDOWS_SITE) --upgrade \
	  -r requirements-dev.txt colorama tzdata
	touch $@

build/zig.done: build/sources.done
	$(PYTHON) -m venv build/zig
	build/zig/bin/pip install -q ziglang==0.17.1
	touch $@

build/hip.done: | build/system.done
	scripts/apt-install hipcc libamdhip64-dev
	touch $@

clean:
	rm -rf build dist .venv demo.png
