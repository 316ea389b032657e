"""GASNet as seen from outside a job: starting, ending, messages, limits and headers."""

import os
import re
import shlex
import signal
import subprocess
import unittest
from pathlib import Path

PREFIX = Path(os.environ["TEST_PREFIX"])
PROGRAMS = Path(os.environ["TEST_PROGRAMS"])


def execute(*command, **variables):
    return subprocess.run(
        list(map(str, command)),
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=60,
    )


def run(*arguments, program="scenarios", **variables):
    variables = {"GASNET_PSHM_NODES": "2"} | variables
    return execute(PROGRAMS / f"gasnet_{program}", *arguments, **variables)


def launch(program, *arguments, **variables):
    command = [PREFIX / "bin/gasnetrun_smp", "-n", 2, PROGRAMS / f"gasnet_{program}"]
    return execute(*command, *arguments, **variables)


class Case(unittest.TestCase):
    def assert_fails(self, result, pattern):
        self.assertNotEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stderr, pattern)

    def assert_ends(self, result, status, lines):
        seen = result.returncode, sorted(result.stdout.splitlines())
        self.assertEqual(seen, (status, lines), result.stderr)


class Starting(Case):
    def test_the_program_forks_its_own_ranks(self):
        self.assert_ends(run("hello", GASNET_PSHM_NODES=" 3\r"), 0, ["0 of 3", "1 of 3", "2 of 3"])
        self.assert_ends(run("hello", GASNET_PSHM_NODES=""), 0, ["0 of 1"])
        self.assert_fails(run("hello", GASNET_PSHM_NODES="two"), 'GASNET_PSHM_NODES is "two"')

    def test_a_launcher_has_the_last_word(self):
        result = launch("scenarios", "hello", GASNET_PSHM_NODES="3")
        self.assert_ends(result, 0, ["0 of 2", "1 of 2"])

    def test_the_faces_start_and_end_in_any_order(self):
        for steps in ["GMpSms", "MSGsm", "MmSsG", "SGsMmg", "GMSg"]:
            with self.subTest(steps):
                self.assert_ends(launch("faces", steps), 0, ["done", "done"])
        self.assert_ends(run("GMSmsg", program="faces"), 0, ["done", "done"])
        result = launch("faces", "MGSmsg", HAWSER_RANKS_PER_NODE="1")
        self.assert_ends(result, 0, ["done", "done"])


class Ending(Case):
    def end(self, *arguments):
        return run(*arguments, GASNET_EXITTIMEOUT="0.15")

    def test_one_rank_ends_the_job_and_the_others_get_sigquit(self):
        self.assert_ends(self.end("exit", 0), 0, ["quit"])
        self.assert_ends(self.end("exit", 5), 5, ["quit"])
        self.assert_ends(self.end("return"), 0, ["quit"])

    def test_a_signal_comes_as_sigquit_and_still_ends_the_job(self):
        self.assert_ends(run("interrupt", GASNET_PSHM_NODES="1"), -signal.SIGTERM, ["quit"])

    def test_even_from_a_handler_or_while_the_others_never_poll(self):
        self.assertEqual(self.end("exit_in_handler").returncode, 6)
        self.assertEqual(self.end("exit_among_busy", 7).returncode, 7)
        result = self.end("exit_among_busy", 0)
        self.assertEqual(result.returncode, 0)
        self.assertIn("still computing", result.stderr)

    def test_returning_from_main_lets_the_others_finish(self):
        self.assert_ends(self.end("late"), 0, ["0 of 2", "1 of 2"])


class Limits(Case):
    def test_ranks_may_share_the_memory_unevenly(self):
        self.assert_ends(run("attach", 0), 0, [])

    def test_a_refusal_has_the_request_the_limit_and_its_source(self):
        pattern = rf"{1 << 50} bytes for each of 2 ranks .* (RAM|memory limit) of \d+ bytes"
        self.assert_fails(run("attach", 1 << 50), pattern)
        result = run("attach", 2 << 20, GASNET_MAX_SEGSIZE="1MB/P")
        self.assert_fails(result, "2097152 bytes: GASNET_MAX_SEGSIZE allows 1048576")


class Misuse(Case):
    def test_what_every_build_catches(self):
        for scenario, pattern in {
            "unstarted": "gasnet_AMPoll: called before gex_Client_Init",
            "unregistered": "to handler 200, which is not registered",
            "large_medium": "gex_AM_RequestMedium: the payload has 20000 bytes",
            "long_outside": r"gex_AM_RequestLong: 8 bytes at \(nil\) lie outside rank 0's segment",
            "two_replies": "gex_AM_ReplyShort: .* only once",
            "lock_kept": "handler 128 returned with a handler-safe lock held",
            "past_the_end": r"gex_RMA_Put: 8 bytes at 0x\w+ff9 lie outside",
            "high_rank": "gex_RMA_Get: rank 2 is not in the team, which has 2",
            "strided_outside": "gex_VIS_StridedPut: 16 bytes at .* lie outside",
            "foreign_op": "GEX_OP_INC on GEX_DT_U64 is not among",
            "misaligned": "gex_AD_Op: the address .* is not a multiple of 8",
            "bitwise_doubles": "GEX_OP_XOR is no reduction on this type",
            "wait_unnotified": "gasnet_barrier_wait: no barrier has been notified",
        }.items():
            with self.subTest(scenario):
                self.assert_fails(run(scenario), pattern)

    def test_what_gasnet_debug_adds(self):
        self.assert_ends(run("none", program="checked"), 0, [])
        for scenario, pattern in {
            "poll_in_handler": "gasnet_AMPoll: called in a handler",
            "send_under_lock": "gex_AM_RequestShort: called while holding a handler-safe lock",
            "lock_twice": "gex_HSL_Lock",
            "argument_count": "with 1 arguments to handler 129, which is registered for others",
        }.items():
            with self.subTest(scenario):
                self.assert_fails(run(scenario, program="checked"), pattern)


class Headers(Case):
    def test_c_and_cxx_take_them_without_a_warning(self):
        source = Path(__file__).parent / "programs/headers.c"
        for mode, compiler in [("parsync", "cc -std=c99"), ("seq", "c++ -x c++ -std=c++11")]:
            search = str(PREFIX / "lib/pkgconfig")
            flags = execute("pkg-config", "--cflags", f"gasnet-smp-{mode}", PKG_CONFIG_PATH=search)
            strict = "-Wall -Wextra -Wpedantic -Wshadow -Werror -c -o /dev/null"
            result = execute(*shlex.split(f"{compiler} {strict} {flags.stdout}"), source)
            self.assert_ends(result, 0, [])

    def test_a_program_names_its_conduit(self):
        program = (PROGRAMS / "gasnet_scenarios").read_bytes()
        self.assertTrue(re.search(rb"\$GASNetConduitName: SMP \$", program))


if __name__ == "__main__":
    unittest.main()
