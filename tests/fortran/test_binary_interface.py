"""The Fortran library is complete, and stands in for MPICH's."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PREFIX = Path(os.environ["TEST_PREFIX"])
MPICH = next(Path("/usr/lib").glob("*/libmpichfort.so.12"), None)
C_ONLY = re.compile(r"MPI_(T_.*|.*_(c|toint|fromint|c2f|f2c|c2f08|f082c))")


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def exports(library):
    return set(output("nm", "-D", "--defined-only", "-j", library).split())


class BinaryInterface(unittest.TestCase):
    def test_every_c_function_has_its_routine(self):
        in_c = exports(PREFIX / "lib/libmpi.so.12")
        functions = [name for name in in_c if re.match("MPI_[A-Z][a-z]", name)]
        wanted = {f"{name.lower()}_" for name in functions if not C_ONLY.fullmatch(name)}
        self.assertGreater(len(wanted), 400)
        wanted |= {f"p{name}" for name in wanted}
        self.assertEqual(wanted - exports(PREFIX / "lib/libmpifort.so.12"), set())

    @unittest.skipUnless(MPICH and shutil.which("mpifort.mpich"), "MPICH is not installed")
    def test_program_built_with_mpich(self):
        source = Path(__file__).parent / "prebuilt.f90.in"
        with tempfile.TemporaryDirectory() as folder:
            program = f"{folder}/prebuilt"
            output("mpifort.mpich", "-x", "f95", "-ffree-form", source, "-x", "none", "-o", program)
            self.assertEqual(output(PREFIX / "bin/mpiexec", "-n", "3", program), "Hawser\n")


if __name__ == "__main__":
    unittest.main()
