"""Writes datasets of each storage layout in one decomposition, and reads them back in another."""

import hashlib

import h5py
import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, ranks = world.rank, world.size
ROWS, COLUMNS = 60, 600
whole = np.random.default_rng(1).random((ROWS, COLUMNS))
columns = np.s_[:, rank::ranks]
rows = np.s_[rank * ROWS // ranks : (rank + 1) * ROWS // ranks]
LAYOUTS = {
    "contiguous": {},
    "chunked": {"chunks": (7, 50)},
    "compressed": {"chunks": (16, 128), "compression": "gzip"},
}

with h5py.File("data.h5", "w", driver="mpio", comm=world) as file:
    file.attrs["ranks"] = ranks
    for name, layout in LAYOUTS.items():
        dataset = file.create_dataset(name, whole.shape, "f8", **layout)
        with dataset.collective:
            dataset[columns] = whole[columns]
    file.create_dataset("independent", whole.shape, ">f8")[columns] = whole[columns]
    file.atomic = True
    file.create_dataset("atomic", whole.shape, "f8")[rows] = whole[rows]

with h5py.File("data.h5", "r", driver="mpio", comm=world) as file:
    for name, dataset in file.items():
        with dataset.collective:
            by_rows, by_columns = dataset[rows], dataset[columns]
        assert (by_rows == whole[rows]).all() and (by_columns == whole[columns]).all(), name
        digests = world.gather(hashlib.sha256(by_rows.tobytes()).hexdigest())
        if rank == 0:
            print(name, *digests)
