"""The ranks' input and output."""

import contextlib
import os
import pty
import random
import subprocess
import sys
import unittest

from launching import MPIEXEC, RANK, Case, mpiexec, run, shell

# Lines of one letter, written in pieces that ignore where they end.
SCRIBBLER = """
import os, random
rank = int(os.environ["PMI_RANK"])
random.seed(rank)
text = b"".join(bytes([97 + rank]) * length + b"\\n" for length in [70, 5000, 3] * 40 + [3 << 20])
text = memoryview(text)
while text:
    text = text[os.write(1, text[: random.choice([1, 100, 4096, 70000])]) :]
"""


class Streams(Case):
    def test_lines_never_mix(self):
        lengths = [70, 5000, 3] * 40 + [3 << 20]
        lines = self.output(mpiexec("-n", 3, sys.executable, "-Sc", SCRIBBLER)).splitlines()
        self.assertTrue(all(line == line[0] * len(line) for line in lines))
        for letter in "abc":
            self.assertEqual([len(line) for line in lines if line[0] == letter], lengths)

    def test_a_pause_does_not_break_a_line(self):
        job = mpiexec("-n", 3, *shell("printf $PMI_RANK; sleep 0.15; echo $PMI_RANK"))
        self.assertEqual(self.lines(job), ["00", "11", "22"])

    def test_last_lines_without_newlines(self):
        self.assertEqual(self.output(mpiexec("-n", 2, "printf", "x")), "x\nx")

    def test_labels(self):
        script = shell("printf 'a\\n\\nb'; echo c >&2")
        job = mpiexec("-prepend-rank", "true", ":", *script)
        self.assertEqual((job.stdout, job.stderr), ("[1] a\n[1] \n[1] b", "[1] c\n"))
        job = mpiexec("--tag-output", *shell("echo a; echo b >&2"), stderr=subprocess.STDOUT)
        self.assertEqual(self.lines(job), ["[1,0]<stderr>: b", "[1,0]<stdout>: a"])

    def test_prompt(self):
        asker = shell("printf 'name? '; read name; echo hello $name")
        job = self.start("-l", *asker, ":", "true")
        self.assertEqual(job.stdout.read(10), b"[0] name? ")
        self.assertEqual(job.communicate(b"Ada\n")[0], b"hello Ada\n")

    def test_an_open_prompt_does_not_silence_others(self):
        go = self.folder() / "go"
        os.mkfifo(go)
        asker = shell("printf '?'; read x; echo; echo $x")
        job = self.start(*asker, ":", "cat", go, bufsize=0)
        self.assertEqual(job.stdout.read(1), b"?")
        go.write_text("news\n")
        self.assertEqual([job.stdout.readline() for _ in range(2)], [b"\n", b"news\n"])
        self.assertEqual(job.communicate(b"answer\n")[0], b"answer\n")

    def test_input_reaches_rank_0_alone(self):
        data = random.Random(1).randbytes(5 << 20)
        self.assertTrue(self.output(mpiexec("-n", 3, "cat", input=data, text=False)) == data)
        self.assertEqual(self.output(mpiexec("-stdin", "none", "cat", input="x")), "")

    def test_a_terminal_stays_a_terminal(self):
        ours, theirs = pty.openpty()
        job = self.start("-n", 2, *shell("test -t 1 && echo yes"), stdout=theirs)
        os.close(theirs)
        self.assertEqual(job.wait(), 0)
        text = b""
        with open(ours, "rb", 0) as terminal, contextlib.suppress(OSError):
            while True:
                text += terminal.read(100)
        self.assertEqual(text, b"yes\r\nyes\r\n")

    def test_what_a_killed_rank_printed_is_kept(self):
        job = mpiexec("-n", 2, RANK, "start", "say=so far", "fence", "1:abort=3", "fence")
        self.assertEqual((job.returncode, job.stdout), (3, "so far\n" * 2))

    def test_reader_leaves(self):
        job = self.start("-n", 2, "yes")
        self.assertEqual(job.stdout.readline(), b"y\n")
        job.stdout.close()
        self.assertEqual((job.stderr.read(), job.wait()), (b"", 128 + 13))

    def test_closed_files(self):
        job = run(*shell('"$0" -n 2 sh -c "cat; echo lost; echo kept >&2" <&- >&-'), MPIEXEC)
        self.assertEqual((job.returncode, job.stderr), (0, "kept\n" * 2))

    def test_full_disk(self):
        with open("/dev/full", "w") as full:
            self.assert_fails(mpiexec("-n", 2, "echo", stdout=full), 1, "No space left")

    def test_reader_that_does_not_block(self):
        ours, theirs = os.pipe2(os.O_NONBLOCK)
        os.set_blocking(ours, True)
        self.start("-n", 2, "seq", 100000, stdout=theirs)
        os.close(theirs)
        with open(ours) as output:
            self.assertEqual(sum(map(int, output)), 100000 * 100001)


if __name__ == "__main__":
    unittest.main()
