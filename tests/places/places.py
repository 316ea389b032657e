"""Runs this folder's programs, on one node and on pretend nodes."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PREFIX = Path(os.environ["TEST_PREFIX"])
PROGRAMS = Path(os.environ["TEST_PROGRAMS"])
SANITIZED = bool(os.environ["TEST_SANITIZE"])
MPIEXEC = PREFIX / "bin/mpiexec"
WORK = PROGRAMS / "places_work"

NODES = {"HAWSER_RANKS_PER_NODE": "1"}
TRANSPORTS = [{}, NODES]
PATIENCE = 100

# Ids that no account has, and that two runs of these tests do not share.
OWNER = 3_000_000 + 2 * os.getpid()
STRANGER = OWNER + 1


def run(*command, env=None, **options):
    return subprocess.run(
        [str(word) for word in command],
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
        **options,
    )


def after(script):
    """A prefix for a command, which runs in the shell's place once the script has."""
    return ["sh", "-ec", f'{script}; exec "$@"', "-"]


def as_user(user):
    return ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]


def needs(program):
    return unittest.skipUnless(shutil.which(program), f"{program} is not installed")


def needs_to(what, *command):
    is_able = shutil.which(command[0]) and run(*command, "true").returncode == 0
    return unittest.skipUnless(is_able, f"this process may not {what}")


needs_namespaces = needs_to("make namespaces", "unshare", "--mount", "--net", "--uts")
needs_users = needs_to("become another user", *as_user(OWNER))
unsanitized = unittest.skipIf(SANITIZED, "it does not go with a sanitized Hawser")


class Case(unittest.TestCase):
    def folder(self):
        folder = tempfile.TemporaryDirectory(prefix="hawser's test ")
        self.addCleanup(folder.cleanup)
        Path(folder.name).chmod(0o755)
        return Path(folder.name)

    def install(self):
        """A copy that any user can read, under a path with spaces: its mpiexec and program."""
        folder = self.folder()
        for part in ["bin", "lib", "libexec"]:
            if (PREFIX / part).exists():
                shutil.copytree(PREFIX / part, folder / part, symlinks=True)
        program = shutil.copy(WORK, folder / "my program")
        return folder / "bin/mpiexec", program, {"LD_LIBRARY_PATH": str(folder / "lib")}

    def assert_worked(self, job, ranks=2):
        # After a fork, clang's LeakSanitizer remarks on the parent's threads.
        errors = re.sub(r"==\d+==Running thread \d+ was not suspended.*\n", "", job.stderr)
        self.assertEqual((job.returncode, errors), (0, ""))
        self.assertIn(f"{ranks} ranks worked", job.stdout)

    def works(self, *events, faces="MSG", outside=(), inside=(), env=None, program=WORK):
        """`outside` goes before mpiexec, and `inside` before the program."""
        for transport in TRANSPORTS:
            with self.subTest(faces=faces, events=events, outside=outside, **transport):
                command = [*outside, MPIEXEC, "-n", 2, *inside, program, faces, *events]
                self.assert_worked(run(*command, env=transport | (env or {})))
