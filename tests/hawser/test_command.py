"""The `hawser` command, as a user types it."""

import os
import re
import subprocess
import unittest
from pathlib import Path

BIN = Path(os.environ["TEST_PREFIX"], "bin")
PAGE = Path(__file__).parents[2] / "docs" / "settings.md"


def hawser(*arguments, launcher=(), **variables):
    return subprocess.run(
        [*launcher, BIN / "hawser", *arguments],
        env=os.environ | {"HAWSER_INTERFACE": "lo"} | variables,
        capture_output=True,
        text=True,
        timeout=100,
    )


class Command(unittest.TestCase):
    def test_every_command_has_help_and_a_version(self):
        for command in [], ["info"], ["check"]:
            self.assertRegex(hawser(*command, "--help").stdout, "^usage: ")
            self.assertRegex(hawser(*command, "--version").stdout, r"^Hawser \d+\.\d+")
        self.assertRegex(hawser("help").stdout, "^usage: ")

    def test_mistakes_are_named(self):
        for line, cause in [
            ("chek", 'no command "chek"'),
            ("check lock", 'no section "lock"'),
            ("check --threads 0", "from 1 to 256"),
            ("check --rounds", "--rounds needs a value"),
            ("info --all", "no option --all"),
            ("info -x", "no option -x"),
            ("info more", '"more"'),
        ]:
            result = hawser(*line.split())
            self.assertEqual(result.returncode, 2, line)
            self.assertIn(cause, result.stderr)

    def test_info_shows_what_is_in_force(self):
        result = hawser("info", HAWSER_EAGER_LIMIT=" 0.5m", HAWSER_KERNEL_COPY="Off")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("HAWSER_EAGER_LIMIT = 512K (default ", result.stdout)
        self.assertIn("unexpected_bytes (level)", result.stdout)
        self.assertRegex(result.stdout, "kernel copy +no: HAWSER_KERNEL_COPY")
        self.assertRegex(result.stdout, "mapped regions +yes")

    def test_info_speaks_once_for_a_job(self):
        said = hawser("info", launcher=[BIN / "mpiexec", "-n", "3"]).stdout
        self.assertEqual(said.count("Settings\n"), 1)
        self.assertIn("for 3 ranks on 1 node", said)

    def test_a_misspelt_setting_is_named_once(self):
        variables = {"HAWSER_EAGER_LIMT": "1", "hawser_rings": "2", "HAWSER_HOME": "/"}
        result = hawser("info", launcher=[BIN / "mpiexec", "-n", "3"], **variables)
        self.assertEqual(
            sorted(re.findall(r"(\w+) is no setting; did you mean (\w+)", result.stderr)),
            [("HAWSER_EAGER_LIMT", "HAWSER_EAGER_LIMIT"), ("hawser_rings", "HAWSER_RINGS")],
        )

    def test_the_page_of_settings_is_current(self):
        self.assertEqual(
            hawser("info", "--markdown").stdout, PAGE.read_text(), "run `make settings-page`"
        )

    def test_check_runs_the_chosen_sections(self):
        result = hawser("check", "-n", "1", "-t", "1", "Messages,heap", "lifo")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(re.findall(r"(\w+) +ok", result.stdout), ["heap", "lifo", "messages"])

    def test_check_runs_every_section_that_its_help_lists(self):
        listed = hawser("check", "--help").stdout.split("all):")[1].split()
        result = hawser("check", "--rounds", "1")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(re.findall(r"(\w+) +ok", result.stdout), 2 * listed)

    def test_check_fails_with_a_wrong_timer(self):
        result = hawser("check", "timers", GASNET_TSC_RATE="1000000")
        if re.search("cycle counter +no", result.stdout):
            self.skipTest("the timer has no rate to spoil")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stdout, "timers +FAILED on 2 of 2 ranks")
        self.assertIn("rank 1: timers", result.stderr)


unittest.main()
