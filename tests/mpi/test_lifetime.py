"""MPI starts beside other faces, and says why when it cannot go on."""

import os
import subprocess
import unittest

PREFIX = os.environ["TEST_PREFIX"]


def run(*arguments):
    program = f"{os.environ['TEST_PROGRAMS']}/mpi_lifetime"
    command = [f"{PREFIX}/bin/mpiexec", "-n", "2", program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def launch(*flags):
    command = [f"{PREFIX}/bin/mpiexec", *flags, f"{os.environ['TEST_PROGRAMS']}/mpi_launch_hints"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


class Lifetime(unittest.TestCase):
    def check(self, result, status, text):
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertIn(text, result.stderr)

    def test_starts_itself_beside_another_face(self):
        for way in ("unasked", "asked_late"):
            result = run(way)
            self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_calls_outside_its_life(self):
        self.check(run("before_init"), 1, "MPI_Comm_rank: MPI_Init has not been called")
        self.check(run("after_finalize"), 1, "MPI_Comm_rank: MPI_Finalize has already been called")

    def test_errors_are_fatal(self):
        self.check(run("fatal"), 1, "MPI_Comm_split: color is -3")

    def test_flags_set_the_first_handler_and_the_memory_kinds(self):
        kinds = "cuda, MPI:alloc_mem,system,mpi:other"
        result = launch("-initial-errhandler", "MPI_ERRORS_RETURN", "-memory-alloc-kinds", kinds)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        expected = [
            "handler mpi_errors_return",
            f"asked {kinds}",
            "world mpi,system,MPI:alloc_mem",
            "asserted system",
            "session mpi,system,mpi:win_allocate",
            "file mpi,system,mpi:win_allocate",
        ]
        self.assertEqual(result.stdout.splitlines(), expected)

    def test_other_first_handlers(self):
        self.check(launch("-initial-errhandler", "mpi_errors_abort"), 1, "MPI_Init has not been")
        self.check(launch("-initial-errhandler", "ignore"), 2, 'not "ignore"')
        self.check(launch("-genv", "HAWSER_INITIAL_ERRHANDLER=ignore"), 1, 'is "ignore"')

    def test_abort(self):
        self.check(run("abort"), 42, "MPI_Abort")

    def test_second_library(self):
        self.check(run("second_library", f"{PREFIX}/lib/libmpi_abi.so.1"), 1, "two MPI libraries")


if __name__ == "__main__":
    unittest.main()
