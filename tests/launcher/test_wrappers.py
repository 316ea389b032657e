"""The compiler wrappers, from an installation that was moved to a folder with spaces."""

import os
import shlex
import shutil
import tempfile
import unittest
from pathlib import Path

from launching import PREFIX, SANITIZED, Case, needs, run

SOURCE = Path(__file__).with_name("version.c").resolve()

CMAKE_PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(User C)
find_package(MPI REQUIRED)
add_executable(program "{SOURCE}")
target_link_libraries(program MPI::MPI_C)
"""

MESON_PROJECT = f"""
project('user', 'c')
mpi = dependency('mpi', language: 'c', method: 'config-tool')
executable('program', '{SOURCE}', dependencies: mpi)
"""


class Wrappers(Case):
    @classmethod
    def setUpClass(cls):
        root = tempfile.TemporaryDirectory()
        cls.addClassCleanup(root.cleanup)
        cls.prefix = Path(root.name).resolve() / "my tools"
        run("cmake", "--install", PREFIX, "--prefix", Path(root.name, "first"), check=True)
        shutil.move(Path(root.name, "first"), cls.prefix)
        cls.bin = cls.prefix / "bin"

    def assert_runs_on_hawser(self, program):
        self.assertEqual(self.lines(run(program)), ["Hawser 1"])
        self.assertEqual(self.lines(run(self.bin / "mpiexec", "-n", 2, program)), ["Hawser 2"] * 2)

    def build(self, compiler, *flags):
        program = self.folder() / "a program"
        self.output(run(compiler, SOURCE, *flags, "-o", program))
        self.assert_runs_on_hawser(program)
        return program

    def test_c(self):
        link = self.folder() / "another name"
        link.symlink_to(self.bin / "mpicc")
        self.assertIn(b"libmpi.so.12", self.build(link).read_bytes())
        self.assertIn(b"libmpi_abi.so.1", self.build(self.bin / "mpicc_abi").read_bytes())

    @needs("c++")
    def test_cxx(self):
        self.build(self.bin / "mpicxx")

    def test_pkg_config(self):
        variables = {"PKG_CONFIG_LIBDIR": f"{self.prefix}/lib/pkgconfig"}
        for package in "mpi", "mpi_abi":
            flags = self.output(run("pkg-config", "--cflags", "--libs", package, env=variables))
            self.build("cc", *shlex.split(flags))

    def test_show(self):
        def shown(wrapper, *flags, **options):
            words = shlex.split(self.output(run(self.bin / wrapper, *flags, **options)))
            return [word for word in words if not word.startswith("-fsanitize")]

        include = f"-I{self.prefix}/include"
        link = [f"-L{self.prefix}/lib", f"-Wl,-rpath,{self.prefix}/lib", "-lmpi"]
        self.assertEqual(shown("mpicc", "-show", '-DA="b c"'), ["cc", include, '-DA="b c"', *link])
        self.assertEqual(shown("mpicxx", "-c", "*", "--showme"), ["c++", include, "-c", "*"])
        self.assertEqual(shown("mpicc", "--showme:compile"), [include])
        self.assertEqual(shown("oshcc", "--showme:libs"), ["oshmem", "mpi"])
        self.assertEqual(shown("mpicc", "--showme:link"), link)
        self.assertIn("-loshmem", shown("oshcc", "-show"))
        self.assertEqual(shown("oshc++", "-show", "-cxx=clang++")[0], "clang++")
        chosen = shown("mpicc", "-show", env={"MPICH_CC": "ccache gcc"})
        self.assertEqual(chosen[:2], ["ccache", "gcc"])

    @unittest.skipIf(SANITIZED, "it takes long, and tests no code that is sanitized")
    def test_cmake(self):
        folder = self.folder()
        (folder / "CMakeLists.txt").write_text(CMAKE_PROJECT)
        self.output(run("cmake", f"-DMPI_HOME={self.prefix}", ".", cwd=folder))
        self.output(run("cmake", "--build", ".", cwd=folder))
        self.assert_runs_on_hawser(folder / "program")

    @unittest.skipIf(SANITIZED, "it takes long, and tests no code that is sanitized")
    @needs("meson", "ninja")
    def test_meson(self):
        folder = self.folder()
        (folder / "meson.build").write_text(MESON_PROJECT)
        variables = {"PATH": f"{self.bin}:{os.environ['PATH']}"}
        self.output(run("meson", "setup", "build", cwd=folder, env=variables))
        self.output(run("ninja", "-C", "build", cwd=folder))
        self.assert_runs_on_hawser(folder / "build/program")


if __name__ == "__main__":
    unittest.main()
