"""conda-forge's parallel h5py, and through it HDF5 and mpi4py."""

from application import PRETEND_NODES, PROGRAMS, Application, conda


class H5py(Application):
    def test_same_answers_and_files(self):
        prefix = conda("h5py", "h5py=*=mpi_mpich*", "python=3.12")
        command = [prefix / "bin/python", PROGRAMS / "datasets.py"]
        for ranks, settings in [(2, {}), (3, PRETEND_NODES)]:
            theirs, ours = self.folder(), self.folder()
            wanted = self.on_mpich(prefix / "bin/mpiexec", ranks, *command, cwd=theirs)
            self.assertIn("compressed", wanted)
            self.assertEqual(self.on_hawser(ranks, *command, cwd=ours, env=settings), wanted)
            self.assertEqual([path.name for path in ours.iterdir()], ["data.h5"])
            dump = [prefix / "bin/h5dump", "data.h5"]
            self.assertTrue(self.output(*dump, cwd=ours) == self.output(*dump, cwd=theirs))
