"""A crash names the rank and the signal, unless somebody else handles it."""

import os
import resource
import signal
import subprocess
import unittest

MPIEXEC = os.path.join(os.environ["TEST_PREFIX"], "bin", "mpiexec")
CRASHES = os.path.join(os.environ["TEST_PROGRAMS"], "hawser_crashes")
SANITIZED = any(name in os.environ["TEST_SANITIZE"] for name in ("address", "thread"))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, 8 << 20))


def run(*command, **variables):
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=60
    )


class Crashes(unittest.TestCase):
    def test_the_rank_is_named_and_the_job_ends(self):
        result = run(MPIEXEC, "-n", "3", CRASHES, "abort")
        self.assertEqual(result.returncode, 128 + signal.SIGABRT)
        self.assertIn("rank 2: crashed with SIGABRT", result.stderr)
        self.assertRegex(result.stderr, r"main\S* at .*crashes.c:\d+")

    def test_the_programs_handler_is_kept(self):
        for when in "handled-before", "handled-after":
            result = run(CRASHES, when)
            self.assertEqual((result.returncode, result.stderr), (42, ""))

    def test_the_setting_turns_it_off(self):
        result = run(CRASHES, "abort", HAWSER_CRASH_REPORT="no")
        self.assertEqual((result.returncode, result.stderr), (-signal.SIGABRT, ""))

    def test_a_wild_store_is_reported_once(self):
        result = run(CRASHES, "store")
        if SANITIZED:
            self.assertIn("Sanitizer", result.stderr)
            self.assertNotIn("crashed with", result.stderr)
            return
        self.assertEqual(result.returncode, -signal.SIGSEGV)
        self.assertRegex(
            result.stderr, r"SIGSEGV .* at address 0x10\n +#0 +store_wildly at .*crashes.c:\d+\n"
        )

    @unittest.skipIf(SANITIZED, "the sanitizer reports these")
    def test_a_broken_stack_or_heap_is_no_obstacle(self):
        result = run(CRASHES, "overflow")
        self.assertEqual(result.returncode, -signal.SIGSEGV)
        self.assertRegex(result.stderr, r"#5 +overflow_stack")
        result = run(CRASHES, "heap")
        self.assertEqual(result.returncode, -signal.SIGABRT)
        self.assertRegex(result.stderr, r"free_twice at .*crashes.c:\d+")


unittest.main()
