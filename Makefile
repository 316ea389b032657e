# A thin layer over CMake. On Debian and Ubuntu, each target first installs what it lacks.
# With INSTALL_PACKAGES=no, or without sudo, it only names those packages.
#
#   make [all]                 build into $(BUILD), which is laid out as an installation
#   make run                   run an example that uses all three interfaces
#   make test                  run the tests; CTEST_FLAGS='-R NAME' picks some
#   make test-applications     compare prebuilt programs on Hawser and MPICH; ONLY=NAME picks one
#   make fuzz                  fuzz each parser for FUZZ_SECONDS; FUZZ=NAME picks one
#   make bench                 time Hawser beside its peers; bench/README.md lists the parts
#   make install PREFIX=DIR
#   make package               build a .deb and a tarball in $(BUILD)/packages
#   make test-packages         install those and a clone elsewhere, and try them as users do
#   make test-aarch64          build for AArch64 in $(BUILD)-aarch64, and test under qemu-user
#   make lint                  check format, static analysis and layering
#   make settings-page         write docs/settings.md anew
#   make reference-testtools REFERENCE=DIR, make reference-gasnet_diagnostic REFERENCE=DIR
#                              run those two files of GASNet's authors, unmodified, from DIR

BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
CTEST_FLAGS ?=
ONLY ?= *
FUZZ ?= pmi_client pmi_server stream packets settings environment mpiexec
FUZZ_SECONDS ?= 60

LIBRARY_PACKAGES = libhwloc-dev libfabric-dev libpmix-dev libdw-dev
BUILD_PACKAGES = gcc g++ gfortran libc6-dev cmake ninja-build pkg-config python3 $(LIBRARY_PACKAGES)
TEST_PACKAGES = libcmocka-dev mpich libmpich-dev openmpi-bin netpipe-mpich2 scalapack-mpi-test \
                iproute2 meson spin gdb valgrind groff-base
LINT_PACKAGES = clang-format clang-tidy git libcmocka-dev
DEB_PACKAGES = dpkg-dev file
CROSS_PACKAGES = gcc-aarch64-linux-gnu g++-aarch64-linux-gnu gfortran-aarch64-linux-gnu \
                 qemu-user-static
SYSROOT_PACKAGES = libc6-dev libstdc++6 libgfortran5 libcmocka-dev $(LIBRARY_PACKAGES)

.PHONY: all configure run test test-applications install lint settings-page
.PHONY: reference-testtools reference-gasnet_diagnostic
.PHONY: fuzz package test-packages test-aarch64
.NOTPARALLEL:

all: configure
	cmake --build $(BUILD) --target src/all tools/all

configure:
	@cmake/install-packages $(BUILD_PACKAGES) $(MORE_PACKAGES)
	cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)

run: all
	cmake --build $(BUILD) --target three_faces
	$(BUILD)/bin/mpiexec -n 4 $(BUILD)/examples/three_faces

test: MORE_PACKAGES = $(TEST_PACKAGES)
test: configure
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error -j $$(nproc) $(CTEST_FLAGS)

test-applications: all
	TEST_PREFIX="$(BUILD)" python3 -B -m unittest discover -v -s tests/applications -p 'test_$(ONLY).py'

# Refused inputs leak, so libFuzzer works in processes that it replaces.
fuzz:
	CC=clang $(MAKE) configure BUILD=build-fuzz MORE_PACKAGES='clang libclang-rt-dev libcmocka-dev' \
	    CMAKE_FLAGS=-DHAWSER_SANITIZE=address,undefined,fuzzer-no-link
	cmake --build build-fuzz --target fuzz
	cd build-fuzz/tests/fuzz && for target in $(FUZZ); do mkdir -p corpus/$$target && \
	    ./fuzz --$$target -fork=1 -max_total_time=$(FUZZ_SECONDS) -max_len=4096 corpus/$$target \
	    || exit; done

include bench/bench.mk

install: all
	cmake --install $(BUILD) --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

package: MORE_PACKAGES = $(DEB_PACKAGES)
package: all
	cpack --config $(BUILD)/CPackConfig.cmake

test-packages:
	@cmake/install-packages $(TEST_PACKAGES) autoconf autotools-dev git man-db
	python3 -B -m unittest discover -v -s tests/packages

test-aarch64:
	@cmake/install-packages $(BUILD_PACKAGES) $(CROSS_PACKAGES)
	test -d $(BUILD)-aarch64/sysroot || tests/aarch64/sysroot $(BUILD)-aarch64/sysroot $(SYSROOT_PACKAGES)
	tests/aarch64/run $(BUILD)-aarch64 $(CTEST_FLAGS)

lint: MORE_PACKAGES = $(LINT_PACKAGES)
lint: all
	.ci/lint $(BUILD)

settings-page: configure
	cmake --build $(BUILD) --target settings-page

reference-testtools reference-gasnet_diagnostic: reference-%: all
	tests/reference/run "$(BUILD)" "$(REFERENCE)" $*
