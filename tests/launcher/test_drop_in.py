"""Programs that were linked with MPICH run on Hawser."""

import glob
import re
import shutil
import unittest
from pathlib import Path

from launching import PREFIX, SANITIZED, Case, mpiexec, needs, run

HAWSER = (PREFIX / "lib/libmpi.so.12").resolve()
SCALAPACK = glob.glob("/usr/lib/*/scalapack/mpich-tests")


@unittest.skipIf(SANITIZED, "these programs lack the sanitizer that the library needs")
class DropIn(Case):
    def libraries(self, *arguments, **options):
        """Runs a job, and returns it and the MPI libraries that its ranks initialized."""
        log = self.folder()
        flags = ["-genv", "LD_DEBUG=files", "-genv", f"LD_DEBUG_OUTPUT={log}/rank"]
        job = mpiexec(*flags, *arguments, **options)
        text = "".join(path.read_text() for path in log.iterdir())
        paths = re.findall(r"calling init: (.*/libmpi(?:ch|_abi)?\.so.*)", text)
        return job, [Path(path).resolve() for path in paths]

    def test_names(self):
        folder = self.folder()
        (folder / "main.c").write_text("int main(void) { return 0; }")
        abi = (PREFIX / "lib/libmpi_abi.so.1").resolve()
        for name, wanted in {
            "libmpi.so.12": HAWSER,
            "libmpich.so.12": HAWSER,
            "libmpi.so": HAWSER,
            "libmpich.so": HAWSER,
            "libmpi_abi.so.1": abi,
            "libmpi.so.40": folder / "libmpi.so.40",
            "libmpi.so.120": folder / "libmpi.so.120",
        }.items():
            link = ["cc", "-shared", "-nostdlib", "-xc", "/dev/null", f"-Wl,-soname,{name}"]
            self.output(run(*link, "-o", name, cwd=folder))
            rpath = f"-Wl,--no-as-needed,--disable-new-dtags,-rpath,{folder}"
            self.output(run("cc", "main.c", rpath, name, cwd=folder))
            self.assertEqual(self.libraries(folder / "a.out")[1], [wanted], name)
        self.output(run("cc", "main.c", rpath, "libmpich.so.12", cwd=folder))
        kept = self.libraries("-keep-mpi", folder / "a.out")[1]
        self.assertEqual(kept, [folder / "libmpich.so.12"])

    def test_programs_under_sanitizers(self):
        """Their libraries need more thread-local storage than the loader reserves."""
        folder = self.folder()
        (folder / "main.c").write_text("int main(int count, char **words) { return count; }")
        for sanitizer in ["thread", "leak", "address"]:
            built = run("cc", f"-fsanitize={sanitizer}", "main.c", cwd=folder).returncode == 0
            if not built or run(folder / "a.out").returncode != 1:
                self.skipTest(f"the {sanitizer} sanitizer does not work here")
            self.assertEqual(mpiexec(folder / "a.out", "two", "three").returncode, 3, sanitizer)

    @needs("valgrind")
    def test_valgrind_sees_no_errors(self):
        job = mpiexec("valgrind", "-q", "--error-exitcode=9", "true")
        self.assertEqual((job.returncode, job.stderr), (0, ""))

    @needs("NPmpich2")
    def test_netpipe(self):
        flags = ["-i", "-n", 5, "-u", 1 << 20]
        job, libraries = self.libraries("-n", 2, "NPmpich2", *flags, cwd=self.folder())
        self.output(job)
        self.assertEqual(libraries, [HAWSER] * 2)
        self.assertGreater(job.stderr.count("Integrity check passed"), 30)

    @unittest.skipUnless(SCALAPACK, "not installed: scalapack-mpi-test")
    def test_scalapack(self):
        for program, problems in [("xdlu", "LU.dat"), ("xdqr", "QR.dat")]:
            folder = self.folder()
            shutil.copy(Path(SCALAPACK[0], problems), folder)
            job, libraries = self.libraries("-n", 4, Path(SCALAPACK[0], program), cwd=folder)
            self.assertRegex(self.output(job), r" [1-9]\d+ tests completed and passed")
            self.assertRegex(job.stdout, r" 0 tests completed and failed")
            self.assertEqual(libraries, [HAWSER] * 4)


if __name__ == "__main__":
    unittest.main()
