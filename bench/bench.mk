# `make bench` and its parts; see README.md beside this file.

RESULTS ?= $(BUILD)/bench
BENCH_FLAGS ?=
GASNET ?=
SCALE_RANKS ?= 8 32 64 128 256

MPI_PEERS = impi ompi ompi-ucx mvapich ompi4
GASNET_PEER = $(if $(GASNET),gasnet=$(GASNET))
BENCH_PARTS = $(addprefix bench-,mpi variants start network io shmem gasnet report hardware)
SWEEPS = $(addprefix bench-sweep-,p2p coll types rma shmem gasnet)

# $(call compare,NAME,PROGRAM,PEERS AND FLAGS) prints a table, and keeps it as NAME.txt.
keep = | tee $(RESULTS)/$(1).txt
compare = bench/compare $(2) hawser=$(BUILD) $(3) $(BENCH_FLAGS) $(call keep,$(1))
# The same for a sweep, which is also drawn as NAME.svg.
sweep = $(call compare,$(1),sweep/$(2),$(3) --rounds 3 --timeout 600 --plot $(RESULTS)/$(1).svg)

.PHONY: bench bench-setup bench-sweeps $(BENCH_PARTS) $(SWEEPS)

bench: $(BENCH_PARTS) bench-sweeps
bench-sweeps: $(SWEEPS)

# Without pipefail, tee would hide a failure.
$(BENCH_PARTS) $(SWEEPS): private SHELL = bash -o pipefail
$(BENCH_PARTS) $(SWEEPS): bench-setup

bench-setup: all
	bench/install-peers
	mkdir -p $(RESULTS)

bench-mpi:
	$(call compare,mpi,mpi,$(MPI_PEERS) --rounds 7)
	$(call compare,mpi-threaded,mpi,$(MPI_PEERS) --mode threaded)
	$(call compare,mpi-idle,mpi,$(MPI_PEERS) --mode idle --rounds 1)
	for ranks in 3 8 16; do \
	    $(call compare,mpi-ranks-$$ranks,mpi,impi ompi --ranks $$ranks) || exit; done

bench-variants:
	for scale in 0.5 0.7 1.3 1.9; do \
	    $(call compare,mpi-scale-$$scale,mpi,$(MPI_PEERS) --scale $$scale --rounds 3) || exit; done
	HAWSER_KERNEL_COPY=no $(call compare,mpi-no-kernel-copy,mpi,$(MPI_PEERS) --only '^p2p.*/.{5}')
	$(call compare,mpi-standard-abi,mpi,hawser-abi=$(BUILD))
	$(call compare,threads,threads,impi ompi ompi-ucx)
	$(call compare,threads-one-rank,threads,impi ompi ompi-ucx --ranks 1)
	$(call compare,fortran,fortran,ompi4)

bench-start:
	$(call compare,start,mpi,mpich $(MPI_PEERS) --mode start)
	$(BUILD)/bin/mpicc -O2 tests/launcher/version.c -o $(RESULTS)/version
	hyperfine -N --warmup 3 --runs 20 --export-markdown $(RESULTS)/start-alone.txt \
	    true $(RESULTS)/version \
	    '$(BUILD)/bin/mpiexec -n 2 $(RESULTS)/version' \
	    '$(BUILD)/bin/mpiexec -n 2 -bind-to core $(RESULTS)/version' \
	    '$(BUILD)/bin/mpiexec -n 64 $(RESULTS)/version'

bench-network:
	$(call compare,network,mpi,mpich ompi ompi-ucx --network --rounds 4)
	$(BUILD)/bin/mpicc -O2 bench/scale.c -o $(RESULTS)/scale
	for ranks in $(SCALE_RANKS); do \
	    HAWSER_RANKS_PER_NODE=1 $(BUILD)/bin/mpiexec -n $$ranks $(RESULTS)/scale || exit; \
	done $(call keep,network-scale)

# The scaled runs have pieces of 24 B, which take the peers too long, 704 B to 44 KiB, and 100 KB.
bench-io:
	$(call compare,io,io,mpich ompi ompi4 --rounds 3)
	$(call compare,io-one-rank,io,--ranks 1 --only '^(plain|contiguous)')
	$(call compare,io-tiny,io,--scale 0.09 --only '^strided.*/256')
	$(call compare,io-odd,io,ompi4 --scale 2.75 --only '^strided')
	$(call compare,io-long,io,ompi4 --scale 6.1 --only '^strided.*/16384')

bench-shmem:
	$(call compare,shmem,shmem,ompi ompi-mapped ompi4)

bench-gasnet:
	$(call compare,gasnet,gasnet,$(GASNET_PEER))

bench-report:
	for face in mpi shmem gasnet; do \
	    $(call compare,report-$$face,$$face,hawser-report=$(BUILD)) || exit; done

bench-hardware:
	$(CC) -O2 -D_GNU_SOURCE bench/limits.c -o $(RESULTS)/limits
	head -c 4096 /dev/zero >$(RESULTS)/probe
	YARDSTICK_PROBE=$(RESULTS)/probe $(RESULTS)/limits $(call keep,hardware)

bench-sweep-p2p:
	$(call sweep,sweep-p2p,p2p,$(MPI_PEERS))

# Open MPI 4 has no persistent collectives.
bench-sweep-coll:
	$(call sweep,sweep-coll,coll,$(filter-out ompi4,$(MPI_PEERS)))
	for ranks in 5 8; do \
	    $(call sweep,sweep-coll-ranks-$$ranks,coll,ompi --ranks $$ranks --largest 400000) || exit; done

bench-sweep-types:
	$(call sweep,sweep-types,types,impi ompi ompi-ucx)

bench-sweep-rma:
	$(call sweep,sweep-rma,rma,impi ompi ompi-ucx)

bench-sweep-shmem:
	$(call sweep,sweep-shmem,shmem,ompi-mapped)

bench-sweep-gasnet:
	$(call sweep,sweep-gasnet,gasnet,$(GASNET_PEER))
