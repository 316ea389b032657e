"""Runs a prebuilt program on Hawser and on the MPICH that it was built with.

Each test_*.py here covers one program, and its inputs lie in programs/. `make test-applications`
runs them all, and ONLY=NAME picks test_NAME.py. A test installs what it needs.
"""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE / "programs"
PREFIX = Path(os.environ["TEST_PREFIX"]).resolve()
ENVIRONMENTS = Path(os.environ.get("APPLICATIONS_DIR", PREFIX / "applications")).resolve()
DEBIAN_MPICH = "mpiexec.mpich"
PRETEND_NODES = {"HAWSER_RANKS_PER_NODE": "2"}


def conda(name, *packages):
    """Returns the prefix of an environment of conda-forge's packages. Its MPICH is bin/mpiexec."""
    prefix = ENVIRONMENTS / name
    if not (prefix / "conda-meta/history").exists():
        if not shutil.which("micromamba"):
            raise RuntimeError(f"{name} comes from conda-forge; install micromamba first")
        command = ["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge"]
        subprocess.run([*command, *packages], check=True)
    return prefix


def debian(*packages):
    subprocess.run([HERE.parents[1] / "cmake/install-packages", "mpich", *packages], check=True)


class Application(unittest.TestCase):
    maxDiff = None
    seconds = 600  # for one job

    def folder(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name)

    def output(self, *command, cwd=None, env=None):
        """Runs a command that must succeed, and returns what it printed."""
        job = subprocess.run(
            [str(word) for word in command],
            cwd=cwd or self.folder(),
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=self.seconds,
        )
        self.assertEqual(job.returncode, 0, f"{command}\n{job.stdout[-4000:]}{job.stderr[-4000:]}")
        return job.stdout

    def traced(self, launcher, ranks, command, **options):
        """Returns a job's output, and the MPI libraries that its ranks initialized."""
        log = self.folder()
        trace = ["-genv", "LD_DEBUG", "files", "-genv", "LD_DEBUG_OUTPUT", log / "rank"]
        output = self.output(*launcher, "-n", ranks, *trace, *command, **options)
        text = "".join(path.read_text() for path in log.iterdir())
        paths = re.findall(r"calling init: (.*/libmpi(?:ch|_abi)?(?:fort|cxx)?\.so.*)", text)
        self.assertGreaterEqual(len(paths), ranks, "some rank loaded no MPI")
        return output, {Path(path).resolve() for path in paths}

    def on_hawser(self, ranks, *command, **options):
        """Also proves that every MPI library in the job was Hawser's."""
        output, libraries = self.traced([PREFIX / "bin/mpiexec"], ranks, command, **options)
        self.assertEqual({path.parent for path in libraries}, {PREFIX / "lib"}, libraries)
        return output

    def on_mpich(self, mpiexec, ranks, *command, env=None, **options):
        """Also proves that none was."""
        launcher = [mpiexec, "-launcher", "fork", "-iface", "lo"]
        env = {"UCX_TLS": "sm,self", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo", **(env or {})}
        output, libraries = self.traced(launcher, ranks, command, env=env, **options)
        self.assertNotIn(PREFIX / "lib", {path.parent for path in libraries})
        return output
