"""What the launcher's tests share."""

import json
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PREFIX = Path(os.environ["TEST_PREFIX"])
MPIEXEC = PREFIX / "bin/mpiexec"
RANK = Path(os.environ["TEST_PROGRAMS"]) / "launcher_rank"
SANITIZED = bool(os.environ["TEST_SANITIZE"])
PATIENCE = 30

# Starts twice, with a forked child that exits in between.
ROUND_TRIP = "start exchange show finish child start exchange finish".split()  # noqa: SIM905


def run(*command, env=None, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run(
        [str(word) for word in command], env=os.environ | (env or {}), timeout=PATIENCE, **options
    )


def mpiexec(*arguments, **options):
    return run(MPIEXEC, *arguments, **options)


def shell(script):
    return ["sh", "-c", script]


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"not installed: {missing}")


def has_namespaces():
    return run("unshare", "--net", "--pid", "--fork", "--mount-proc", "true").returncode == 0


def is_alive(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Case(unittest.TestCase):
    def folder(self):
        folder = tempfile.TemporaryDirectory(prefix="hawser test ")
        self.addCleanup(folder.cleanup)
        return Path(folder.name).resolve()

    def script(self, path, text):
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def start(self, *arguments, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        job = subprocess.Popen([MPIEXEC, *map(str, arguments)], **pipes | options)
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.kill)
        return job

    def output(self, result):
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def lines(self, result):
        return sorted(self.output(result).splitlines())

    def shown(self, result, field):
        """One field of what the ranks printed in their "show" step, in rank order."""
        ranks = [json.loads(line[line.index("{") :]) for line in self.lines(result) if "{" in line]
        return [rank[field] for rank in sorted(ranks, key=lambda rank: rank["rank"])]

    def assert_fails(self, result, status, text):
        self.assertIn(text, result.stderr)
        self.assertEqual(result.returncode, status, result.stderr)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)
