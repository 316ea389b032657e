"""A disk that fills up, and transfers above 2 GiB, each on a tmpfs in a mount namespace."""

import os
import subprocess
import tempfile
import unittest

MPIEXEC = f"{os.environ['TEST_PREFIX']}/bin/mpiexec"
PROGRAM = f"{os.environ['TEST_PROGRAMS']}/mpi_file_limits"


class FileLimits(unittest.TestCase):
    def run_on_small_disk(self, ranks, case):
        with tempfile.TemporaryDirectory() as folder:
            mount = 'mount -t tmpfs -o size=1m small "$0" && exec "$@"'
            inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder]
            if subprocess.run([*inside, "true"], capture_output=True).returncode:
                self.skipTest("this user may not make a mount namespace")
            subprocess.run([*inside, MPIEXEC, "-n", str(ranks), PROGRAM, case, folder], check=True)

    def test_full_disk(self):
        self.run_on_small_disk(2, "full")

    def test_above_2_gib(self):
        self.run_on_small_disk(1, "huge")


if __name__ == "__main__":
    unittest.main()
