"""mpiexec --report and HAWSER_REPORT."""

import collections
import html.parser
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

BIN = Path(os.environ["TEST_PREFIX"], "bin")
PATTERN = Path(os.environ["TEST_PROGRAMS"], "report_pattern")
FACES = Path(os.environ["TEST_PROGRAMS"], "report_faces")
REPEATS = Path(os.environ["TEST_PROGRAMS"], "report_repeats")
ROUNDS, MIB = 50, 1 << 20
MARKUP = '</script><!--<img src=x onerror="a()">&amp;\\\n\u00e9\U0001f600@REPORT@'
# Not UTF-8: a stray byte, an overlong form, a surrogate, and a character that is cut short.
BROKEN = b"\xff\xc0\xaf\xed\xa0\x80\xe2\x82"


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.report, self.is_in_report = [], set(), None, False
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes).keys()
        self.is_in_report = ("id", "report") in attributes

    def handle_data(self, data):
        if self.is_in_report:
            self.report, self.is_in_report = json.loads(data), False


def cells(report, kind):
    return {(cell[0], cell[1]): tuple(cell[2:]) for cell in report["traffic"][kind]["cells"]}


def calls(report):
    return {call["name"]: (call["count"], call["bytes"]) for call in report["calls"]}


def findings(report):
    return {finding["id"]: finding["text"] for finding in report["findings"]}


def model(runs, size):
    """The (count, bytes) of each call, cell and size bin, for the runs that repeats.c printed."""
    sums = collections.defaultdict(lambda: (0, 0))

    def add(key, times, length):
        sums[key] = (sums[key][0] + times, sums[key][1] + times * length)

    for name, *numbers in runs:
        times, length, other = map(int, numbers)
        for rank in range(size):
            peer, others = (rank + other) % size, set(range(size)) - {rank}
            kind, pairs, taken = "collectives", [(rank, each) for each in others], length
            if name in ("MPI_Isend", "MPI_Put", "MPI_Get"):
                kind = "messages" if name == "MPI_Isend" else "one_sided"
                pairs = [(peer, rank) if name == "MPI_Get" else (rank, peer)]
            elif not length or name == "MPI_Barrier" or (name == "MPI_Bcast" and rank != other):
                kind, pairs, taken = None, [], 0
            elif name == "MPI_Reduce":
                pairs = [(rank, other)] * (rank != other)
            elif name == "MPI_Alltoall":
                taken = length * size
            add(name, times, taken)
            add((kind, "size", 1 << taken.bit_length() >> 1), times, 0)
            for pair in pairs:
                add((kind, *pair), times, length)
    return {key: value for key, value in sums.items() if key[0]}


class Reports(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_here(self, *words, **variables):
        words = [word if isinstance(word, bytes) else str(word) for word in words]
        return subprocess.run(
            words,
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=100,
            check=False,
        )

    def mpiexec(self, name, *words, **variables):
        return self.run_here(BIN / "mpiexec", "--report", name, *words, **variables)

    def read(self, job, name="r.json"):
        self.assertEqual((job.returncode, job.stderr), (0, ""))
        self.assertEqual(os.listdir(self.folder), [name])
        text = (self.folder / name).read_text(encoding="utf-8")
        return json.loads(text) if name.endswith(".json") else Page(text)

    def report(self, *words, **variables):
        return self.read(self.mpiexec("r.json", *words, **variables))

    def check_traffic(self, size, **variables):
        job = self.mpiexec("r.json", "-n", size, PATTERN, "traffic", "back", **variables)
        report, ranks = self.read(job), range(size)
        ring = {(rank, (rank + 1) % size): (ROUNDS, ROUNDS * 4 * (rank + 1)) for rank in ranks}
        back = {(rank, (rank - 1) % size): (1, MIB) for rank in ranks}
        self.assertEqual(cells(report, "messages"), ring | back)
        shown_by_mpi_t = {}
        for line in job.stdout.splitlines():
            rank, *values = map(int, line.split())
            shown_by_mpi_t |= {(rank, to): (values[to], values[size + to]) for to in ranks}
        self.assertEqual({k: v for k, v in shown_by_mpi_t.items() if v[0]}, ring | back)

        self.assertEqual(cells(report, "one_sided"), {(1, 0): (1, 100), (0, 1): (1, 24)})
        self.assertEqual(report["traffic"]["one_sided"]["sizes"], [[16, 1], [64, 1]])
        asked = {
            (a, b): (1 + (a == size - 1) + (b == 0), 4 + 1000 * (a == size - 1) + 10 * (b == 0))
            for a in ranks
            for b in ranks
            if a != b
        }
        self.assertEqual(cells(report, "collectives"), asked)
        team = {"name": "back", "size": size, "count": 3 * size, "bytes": 1000 + 14 * size}
        self.assertIn(team, report["communicators"])

        sent = sum(size for _, size in ring.values())
        self.assertEqual(calls(report)["MPI_Send"], ((ROUNDS + 1) * size, sent))
        self.assertEqual(calls(report)["MPI_Recv"], (ROUNDS * size, ROUNDS * size * 8 * 4))
        self.assertEqual(calls(report)["MPI_Irecv"], (size, size * MIB))
        self.assertEqual(calls(report)["MPI_Start"], (size, size * MIB))
        self.assertEqual(calls(report)["MPI_Bcast"], (size, 1000))
        self.assertEqual(calls(report)["MPI_Finalize"], (size, 0))
        self.assertEqual(report["counters"]["rendezvous_sends"], size)
        for rank in report["ranks"]:
            self.assertEqual((rank["early_messages"], rank["unexpected_peak"]), (ROUNDS, ROUNDS))
        self.assertIn("98%", findings(report)["early_messages"])
        return report

    def test_traffic_is_what_mpi_t_shows(self):
        self.assertEqual(self.check_traffic(5)["version"], 1)

    def test_repeats_are_exact(self):
        for size in (2, 5):
            job = self.mpiexec("r.json", "-n", size, REPEATS)
            report, runs = self.read(job), [line.split() for line in job.stdout.splitlines()]
            runs.append(["MPI_Barrier", 1, 0, 0])
            shown = {name: calls(report)[name] for name, *_ in runs}
            for kind in ("messages", "one_sided", "collectives"):
                sizes = report["traffic"][kind]["sizes"]
                shown |= {(kind, *pair): flow for pair, flow in cells(report, kind).items()}
                shown |= {(kind, "size", least): (count, 0) for least, count in sizes}
            self.assertEqual(shown, model(runs, size))
            self.assertEqual(calls(report)["MPI_Recv"], shown["MPI_Isend"])
            self.assertEqual([team["name"] for team in report["communicators"]], ["renamed"])

    def test_pretend_nodes(self):
        self.assertEqual(self.check_traffic(3, HAWSER_RANKS_PER_NODE="2")["nodes"], 2)

    def test_three_faces(self):
        report = self.report("-n", 2, "-genvnone", FACES)
        self.assertEqual(cells(report, "messages"), {(0, 1): (2, 305), (1, 0): (1, 0)})
        self.assertEqual(cells(report, "one_sided"), {(0, 1): (2001, 12008), (1, 0): (2, 64)})
        self.assertEqual(cells(report, "collectives"), {(0, 1): (1, 70), (1, 0): (1, 16)})
        self.assertEqual(calls(report)["shmem_long_p"], (1000, 8000))
        self.assertEqual(calls(report)["gex_RMA_Put"], (1000, 4000))
        self.assertEqual(calls(report)["gex_AM_ReplyShort"], (1, 0))

    def test_threads_that_look_calls_up(self):
        report = self.report(PATTERN, "threads")
        self.assertEqual(calls(report)["MPI_Iprobe"], (6 * ROUNDS * ROUNDS, 0))
        self.assertIn(report["ranks"][0]["threads"], (2, 3, 4))

    def test_late_rank(self):
        report = self.report("-n", 3, PATTERN, "late")
        self.assertIn("wait for rank 2", findings(report)["straggler"])
        self.assertIn("MPI_Barrier", findings(report)["main_call"])
        self.assertNotIn("early_messages", findings(report))
        self.assertGreaterEqual(report["ranks"][2]["computing"], 0.6)
        self.assertGreater(report["ranks"][0]["waiting"], report["ranks"][0]["computing"])

    def test_crowding(self):
        one_core = ["taskset", "-c", min(os.sched_getaffinity(0)), BIN / "mpiexec"]
        for ranks in (1, 2):
            report = self.read(self.run_here(*one_core, "--report=r.json", "-n", ranks, PATTERN, 0))
            self.assertEqual("crowded" in findings(report), ranks == 2)

    def test_names_stay_text(self):
        name = MARKUP.encode() + BROKEN
        page = self.read(self.mpiexec("r.HTML", "-n", 3, PATTERN, "traffic", name), "r.HTML")
        shown = MARKUP + "\ufffd" * len(BROKEN)
        self.assertEqual(page.report["command"][2], shown)
        self.assertIn(shown, [team["name"] for team in page.report["communicators"]])
        self.assertEqual(page.tags.count("script"), 2)
        self.assertFalse({"src", "href", "onerror"} & page.attributes)

    def test_setting_alone(self):
        report = self.read(self.run_here(PATTERN, 0, HAWSER_REPORT="r.json"))
        self.assertEqual(calls(report)["MPI_Barrier"], (1, 0))
        job = self.run_here(PATTERN, 0, HAWSER_REPORT="absent/r.json")
        self.assertEqual(job.returncode, 1)
        self.assertIn('HAWSER_REPORT is "absent/r.json": No such file', job.stderr)

    @unittest.skipIf(not (BIN / "mpifort").exists() or not shutil.which("gfortran"), "no Fortran")
    def test_fortran(self):
        built = Path(self.enterContext(tempfile.TemporaryDirectory()))
        steps = ("Init(e)", "Barrier(MPI_COMM_WORLD, e)", "Finalize(e)")
        body = "".join(f"call MPI_{step}\n" for step in steps)
        (built / "p.f90").write_text(f"use mpi\ninteger e\n{body}end\n")
        self.run_here(BIN / "mpifort", built / "p.f90", "-o", built / "p").check_returncode()
        self.assertEqual(calls(self.report("-n", 2, built / "p"))["MPI_Barrier"], (2, 0))

    def test_bad_names_are_refused_first(self):
        (self.folder / "d.json").mkdir()
        for name, cause in (
            ("r.txt", ".html or .json"),
            ("", ".html or .json"),
            ("absent/r.html", "No such file"),
            ("d.json", "not a regular file"),
        ):
            job = self.mpiexec(name, "touch", "started")
            self.assertEqual(job.returncode, 2)
            self.assertIn(cause, job.stderr)
        self.assertEqual(os.listdir(self.folder), ["d.json"])

    def test_failed_runs_keep_the_file(self):
        (self.folder / "r.json").write_text("old")
        for words, said in (
            (("-n", 3, PATTERN, "abort"), "ends without finalizing"),
            ((PATTERN, "unfinished"), "ends without finalizing"),
            ((PATTERN, "error"), "MPI_Ssend: "),
            (("-n", 2, PATTERN, "deadlock"), " MPI_Recv"),
            (("true",), "a program that starts Hawser"),
        ):
            job = self.mpiexec("r.json", *words)
            self.assertIn(said, job.stderr)
            self.assertIn("no report was written to r.json", job.stderr)
            self.assertEqual(os.listdir(self.folder), ["r.json"])
            self.assertEqual((self.folder / "r.json").read_text(), "old")
        self.assertEqual(len(self.report(PATTERN, 0)["ranks"]), 1)


if __name__ == "__main__":
    unittest.main()
