"""Collectives that disagree end the job, and say how, by messages and on slots."""

import os
import subprocess
import unittest

BY_MESSAGES, ON_SLOTS = "0", "100"


class Mismatch(unittest.TestCase):
    def check(self, way, texts, histories=(BY_MESSAGES, ON_SLOTS)):
        mpiexec = f"{os.environ['TEST_PREFIX']}/bin/mpiexec"
        program = f"{os.environ['TEST_PROGRAMS']}/mpi_mismatch"
        for history in histories:
            command = [mpiexec, "-n", "2", program, way, history]
            result = subprocess.run(command, capture_output=True, text=True, timeout=30)
            self.assertNotEqual(result.returncode, 0)
            self.assertNotIn("check failed", result.stderr)
            for text in ("mismatched collectives", *texts):
                self.assertIn(text, result.stderr)

    def test_kind(self):
        self.check("kind", ["differ in kind", "barrier", "allreduce"])

    def test_size(self):
        self.check("size", ["differ in size", " 4", " 8"])

    def test_two_roots(self):
        for way in ("two_roots", "two_roots_then_correct"):
            self.check(way, ["differ in root", "broadcast with root 0", "broadcast with root 1"])

    def test_no_root(self):
        self.check("no_root", ["differ in root"], [ON_SLOTS])


if __name__ == "__main__":
    unittest.main()
