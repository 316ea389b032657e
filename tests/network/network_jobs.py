"""Runs this folder's programs across pretend nodes."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAMS = Path(os.environ["TEST_PROGRAMS"])
MPIEXEC = Path(os.environ["TEST_PREFIX"]) / "bin" / "mpiexec"
STRICT = {"HAWSER_LIBFABRIC": str(PROGRAMS / "libstrict_fabric.so")}
RXM = {"HAWSER_PROVIDERS": "tcp;ofi_rxm"}


class NetworkTest(unittest.TestCase):
    def folder(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name)

    def start(self, command, ranks=2, settings=None, folder=None, wrapper=()):
        """The command is a program of this folder and its arguments."""
        program, *arguments = command.split()
        path = PROGRAMS / f"network_{program}" if "/" not in program else PROGRAMS / program
        job = subprocess.Popen(
            [MPIEXEC, "-n", str(ranks), *wrapper, path, *arguments],
            cwd=folder or self.folder(),
            env={**os.environ, "HAWSER_RANKS_PER_NODE": "1", **(settings or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.terminate)
        return job

    def succeeds(self, job):
        """Returns what the job printed."""
        out, err = job.communicate(timeout=60)
        self.assertEqual((job.returncode, err), (0, ""))
        return out

    def fails(self, job, pattern):
        _, err = job.communicate(timeout=60)
        self.assertRegex(err, pattern)
        self.assertEqual(job.returncode, 1, err)
