"""conda-forge's PnetCDF: its library under a small program, and its own tools."""

from application import PRETEND_NODES, PROGRAMS, Application, conda


class Pnetcdf(Application):
    def test_same_answers_and_files(self):
        prefix = conda("pnetcdf", "libpnetcdf=*=mpi_mpich*")
        program, lib = self.folder() / "records", prefix / "lib"
        link = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lpnetcdf", "-lmpi"]
        source = [f"-I{prefix}/include", "-xc", PROGRAMS / "records.c.in"]
        self.output("cc", *source, *link, "-o", program)
        for ranks, settings in [(2, {}), (3, PRETEND_NODES)]:
            theirs, ours = self.folder() / "data.nc", self.folder() / "data.nc"
            wanted = self.on_mpich(prefix / "bin/mpiexec", ranks, program, theirs)
            self.assertIn("record 2", wanted)
            self.assertEqual(self.on_hawser(ranks, program, ours, env=settings), wanted)
            self.assertEqual(list(ours.parent.iterdir()), [ours])
            self.assertTrue(ours.read_bytes() == theirs.read_bytes())
            verdict = self.on_hawser(ranks, prefix / "bin/ncmpidiff", ours, theirs)
            self.assertIn("All variables of two files are the same", verdict)
