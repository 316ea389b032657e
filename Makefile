# A thin layer over CMake. On Debian and Ubuntu, each target first installs what it lacks.
#
#   make [all]                 build into $(BUILD), which is laid out as an installation
#   make run                   run an example that uses all three interfaces
#   make test                  run the tests; CTEST_FLAGS='-R NAME' picks some
#   make test-applications     compare prebuilt programs on Hawser and MPICH; ONLY=NAME picks one
#   make bench                 time Hawser beside its peers
#   make install PREFIX=DIR
#   make lint                  check format, static analysis and layering
#   make settings-page         write docs/settings.md anew
#   make reference-testtools REFERENCE=DIR, make reference-gasnet_diagnostic REFERENCE=DIR
#                              run those two files of GASNet's authors, unmodified, from DIR

BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
CTEST_FLAGS ?=
ONLY ?= *

BUILD_PACKAGES = gcc g++ gfortran libc6-dev cmake ninja-build pkg-config python3 \
                 libhwloc-dev libcmocka-dev libfabric-dev libpmix-dev libdw-dev
TEST_PACKAGES = mpich libmpich-dev openmpi-bin netpipe-mpich2 scalapack-mpi-test \
                iproute2 meson valgrind
LINT_PACKAGES = clang-format clang-tidy git

COMPARE = bench/compare
MPI_PEERS = impi ompi ompi-ucx mvapich ompi4

.PHONY: all configure run test test-applications bench install lint settings-page
.PHONY: reference-testtools reference-gasnet_diagnostic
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

bench: all
	bench/install-peers
	$(COMPARE) mpi hawser=$(BUILD) $(MPI_PEERS)
	$(COMPARE) mpi hawser=$(BUILD) $(MPI_PEERS) --mode threaded
	$(COMPARE) mpi hawser=$(BUILD) $(MPI_PEERS) --mode calls
	$(COMPARE) mpi hawser=$(BUILD) $(MPI_PEERS) --mode start
	$(COMPARE) mpi hawser=$(BUILD) $(MPI_PEERS) --mode idle --rounds 1
	$(COMPARE) mpi hawser=$(BUILD) impi ompi --ranks 8
	$(COMPARE) io hawser=$(BUILD) mpich ompi ompi4
	$(COMPARE) shmem hawser=$(BUILD) ompi ompi-mapped ompi4
	$(COMPARE) gasnet hawser=$(BUILD)

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"

lint: MORE_PACKAGES = $(LINT_PACKAGES)
lint: all
	.ci/lint $(BUILD)

settings-page: configure
	cmake --build $(BUILD) --target settings-page

reference-testtools reference-gasnet_diagnostic: reference-%: all
	tests/reference/run "$(BUILD)" "$(REFERENCE)" $*
