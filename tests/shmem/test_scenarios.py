"""OpenSHMEM as seen from outside a job: messages, exit statuses, variables, headers and symbols."""

import os
import re
import resource
import shutil
import subprocess
import unittest
from pathlib import Path

PREFIX = Path(os.environ["TEST_PREFIX"])
PROGRAMS = Path(os.environ["TEST_PROGRAMS"])
SANITIZE = os.environ["TEST_SANITIZE"]
SCENARIOS = PROGRAMS / "shmem_scenarios"
GIB = 1 << 30


def launch(*arguments, limit=None, **variables):
    return subprocess.run(
        [PREFIX / "bin/oshrun", *map(str, arguments)],
        env=os.environ | variables,
        preexec_fn=limit and (lambda: resource.setrlimit(limit[0], (limit[1], limit[1]))),
        capture_output=True,
        text=True,
        timeout=30,
    )


def run(*arguments, **options):
    return launch("-n", 2, SCENARIOS, *arguments, **options)


class Case(unittest.TestCase):
    def assert_fails(self, result, pattern):
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertRegex(result.stderr, pattern)

    def assert_prints(self, result, output):
        self.assertEqual((result.returncode, result.stdout), (0, output), result.stderr)


class Misuse(Case):
    def test_each_names_the_call_the_pe_and_the_values(self):
        for scenario, pattern in {
            "stack": r"shmem_long_p on PE 1: address 0x\w+ \(8 bytes\) is not symmetric",
            "wait_on_stack": r"shmem_long_wait_until on PE 1: address 0x\w+ .* not symmetric",
            "constant": r"shmem_long_p on PE 1: address 0x\w+ .* constant",
            "overrun": r"shmem_long_iput on PE 1: 8000008 bytes at address 0x\w+ run past",
            "overflow": r"shmem_long_put on PE 1: \d+ bytes at address 0x\w+ run past the end",
            "high_pe": r"shmem_long_g on PE 1: PE 2 is out of range: the job has PEs 0 to 1",
            "negative_pe": r"shmem_long_atomic_inc on PE 1: PE -1 is out of range",
            "unaligned": r"shmem_int_atomic_inc on PE 1: address 0x\w+ is not aligned",
            "comparison": r"shmem_long_test on PE 1: 99 is none of the SHMEM_CMP",
            "bad_free": r"shmem_free on PE 1: address 0x\w+ is not from shmem_malloc",
            "active_set": r"shmem_barrier on PE 1: 2 PEs from PE 0 with a stride of 2\^1",
            "dead_context": r"shmem_ctx_long_p on PE 1: 0x\w+ is no context",
            "sizes": r"shmem_malloc on PE 1: .* PE 1 asks for 16 bytes and PE 0 asks for 8 bytes",
            "early": r"shmem_long_p: it was called before shmem_init",
        }.items():
            with self.subTest(scenario):
                self.assert_fails(run(scenario), pattern)

    def test_malformed_packets_are_refused(self):
        program = PROGRAMS / "shmem_bad_packets"
        self.assert_prints(launch("-n", 2, program, "good"), "")
        for reason, names in {
            "reaches outside": "past_end before_start wrapping_offset wrapping_stride",
            "more than a packet holds": "huge",
            "differ in size": "short_data",
            "is no request": "short_header missing_runs bad_atomic",
            "does not exist": "wrong_key",
            "is no reply": "stray_reply",
        }.items():
            for name in names.split():
                with self.subTest(name):
                    self.assert_fails(launch("-n", 2, program, name), f"from rank 1: .*{reason}")


class Heap(Case):
    def test_exhaustion_gives_null_everywhere_and_names_the_limit(self):
        result = run("allocate", 1 << 50)
        self.assert_prints(result, "NULL\nNULL\n")
        self.assertRegex(result.stderr, r"1125899906842624 bytes .*(RAM|cgroup).* shared by 2 PEs")

    @unittest.skipIf(SANITIZE, "sanitizers need all of the address space")
    def test_it_fits_under_resource_limits(self):
        for kind, name in ((resource.RLIMIT_AS, "ulimit -v"), (resource.RLIMIT_FSIZE, "ulimit -f")):
            self.assert_prints(run("allocate", GIB // 10, limit=(kind, GIB)), "allocated\n" * 2)
            self.assertIn(name, run("allocate", GIB, limit=(kind, GIB)).stderr)

    def test_symmetric_size_raises_the_limit(self):
        for name, value in (
            ("SHMEM_SYMMETRIC_SIZE", " .1T\r"),
            ("SMA_SYMMETRIC_SIZE", "102.4gg"),
        ):
            result = run("allocate", (1 << 40) // 10, **{name: value})
            self.assert_prints(result, "allocated\n" * 2)
        self.assert_fails(run("none", SHMEM_SYMMETRIC_SIZE="lots"), 'SYMMETRIC_SIZE is "lots"')


class StaticData(Case):
    def test_it_is_mapped_and_needs_no_thread(self):
        self.assert_prints(run("describe"), "accessible=1 mapped=1 helpers=0\n")

    def test_a_helper_serves_it_where_it_cannot_be_mapped(self):
        unmapped = "accessible=1 mapped=0 helpers=1\n"
        self.assert_prints(run("describe", HAWSER_MAPPED_REGIONS="no"), unmapped)
        result = run("describe_late", SHMEM_DEBUG="1")
        self.assert_prints(result, unmapped)
        self.assertIn("already has several threads", result.stderr)

    def test_other_executables_share_only_the_heap(self):
        def run_two(scenario):
            other = PROGRAMS / "shmem_other"
            return launch("-n", 1, SCENARIOS, scenario, ":", "-n", 1, other, scenario)

        self.assert_prints(run_two("describe"), "accessible=0 mapped=0 helpers=0\n")
        self.assert_fails(run_two("other_executable"), "PE 0 runs another executable")


class Lifetime(Case):
    def test_global_exit_keeps_status_and_output(self):
        for status in (0, 7):
            result = run("exit", status)
            self.assertEqual(result.returncode, status, result.stderr)
            lines = ["PE 0 was here", "PE 1 was here", "exit handler ran"]
            self.assertEqual(sorted(result.stdout.splitlines()), lines)

    def test_version_and_info_are_printed_once(self):
        self.assertRegex(run("none", SMA_VERSION="").stdout, r"\AHawser [\d.]+, OpenSHMEM 1.6\n\Z")
        self.assertEqual(run("none", SHMEM_INFO="1").stdout.count("SHMEM_SYMMETRIC_SIZE"), 1)


class Faces(Case):
    def test_they_start_and_finish_in_any_order(self):
        program = PROGRAMS / "shmem_faces"
        for order in ("MSGms", "MGSsm", "SMGsm", "SGMms", "GMSms", "GSMsm", "SsMmSsG", "MmGSs"):
            with self.subTest(order):
                self.assert_prints(launch("-n", 3, program, order), "")
        for order in ("MSGms", "SsMmSsG"):
            with self.subTest(order, nodes=2):
                self.assert_prints(launch("-n", 2, program, order, HAWSER_RANKS_PER_NODE="1"), "")

    def test_kept_pages_leave_no_thread_in_the_way(self):
        self.assert_prints(launch("-n", 2, PROGRAMS / "shmem_kept_pages"), "")

    def test_the_example_gets_its_answer(self):
        for ranks, variables in ((1, {}), (4, {}), (3, {"HAWSER_RANKS_PER_NODE": "2"})):
            result = launch("-n", ranks, PREFIX / "examples/three_faces", **variables)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertIn("166211 in 7 and 166032 in 9. That is right.", result.stdout)


class Interface(unittest.TestCase):
    def test_library_exports_exactly_what_the_headers_declare(self):
        twins = set(re.findall(r"\bp(\w+)\(", (PREFIX / "include/pshmem.h").read_text()))
        listing = subprocess.check_output(
            ["nm", "-D", "--defined-only", "-j", PREFIX / "lib/liboshmem.so"], text=True
        )
        self.assertGreater(len(twins), 1500)
        exported = set(listing.split()) - {"hawser_shmem_map"}
        self.assertEqual(exported, twins | {f"p{name}" for name in twins})

    def test_headers_suit_each_language(self):
        source = """
            #include <mpp/shmem.h>
            #include <mpp/shmemx.h>
            #include <mpp/pshmem.h>
            shmem_team_t world = SHMEM_TEAM_WORLD;
            void use(shmem_ctx_t ctx, int *word) {
                char byte;
                shmem_getmem(&byte, word, (size_t)*word, 0);
                shmem_ctx_int_p(ctx, word, byte + shmem_int_g(word, 0), 0);
            #if defined(__cplusplus) || __STDC_VERSION__ >= 201112L
                shmem_p(ctx, word, shmem_atomic_fetch_inc(word, 0), 0);
                shmem_sum_reduce(world, word, word, (size_t)shmem_sync(world));
            #endif
            }
        """
        strict = ["-Wall", "-Wextra", "-Wundef", "-Werror", "-pedantic", "-O2", "-c"]
        strict += ["-o", os.devnull]
        for compiler, standard in (("cc", "c99"), ("cc", "c11"), ("c++", "c++11")):
            with self.subTest(standard):
                if not shutil.which(compiler):
                    self.skipTest(f"{compiler} is not installed")
                flags = [f"-std={standard}", f"-I{PREFIX}/include", "-x", standard[:-2], "-"]
                subprocess.run([compiler, *strict, *flags], input=source, text=True, check=True)


if __name__ == "__main__":
    unittest.main()
