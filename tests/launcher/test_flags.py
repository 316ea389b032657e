"""mpiexec's command line."""

import os
import resource
import unittest

from launching import MPIEXEC, PREFIX, Case, mpiexec, run, shell


class Flags(Case):
    def test_rank_counts(self):
        for flags in [
            "-n 3",
            "-np 3",
            "--np=3",
            "-c 3",
            "-ppn 3",
            "--map-by ppr:3:node",
            "-n 3 --",
            "-n3",
            "-np3 -bynode",
        ]:
            job = mpiexec(*flags.split(), "printenv", "PMI_RANK")
            self.assertEqual(self.lines(job), ["0", "1", "2"], flags)

    def test_ranks_for_each_socket(self):
        one_cpu = ["-cpu-set", min(os.sched_getaffinity(0))]
        for flags in ["--map-by ppr:3:socket", "-npersocket 3"]:
            job = mpiexec(*one_cpu, *flags.split(), "printenv", "PMI_RANK")
            self.assertEqual(self.lines(job), ["0", "1", "2"], flags)

    def test_merged_errors(self):
        job = mpiexec("--merge-stderr-to-stdout", "-n", 2, *shell("echo oh >&2"))
        self.assertEqual((self.lines(job).count("oh"), job.stderr), (2, ""))

    def test_other_names(self):
        needless = ["--oversubscribe", "--allow-run-as-root", "--mca", "btl", "self"]
        for name in ["mpirun", "oshrun", "gasnetrun_smp"]:
            job = run(PREFIX / "bin" / name, *needless, "-n", 2, "echo", "hi")
            self.assertEqual(self.lines(job), ["hi"] * 2)

    def test_arguments_stay_as_typed(self):
        job = mpiexec("printf", "<%s>", "", "a  b", "-n", "$HOME", "x:y")
        self.assertEqual(self.output(job), "<><a  b><-n><$HOME><x:y>")

    def test_environment(self):
        show = shell('echo "$PMI_RANK $A $B $C $D"')
        first = ["-genv", "A", "a", "-x", "B=b=b", "-env", "C", "c c", *show]
        job = mpiexec(*first, ":", "-env", "A=own", *show, ":", "-envnone", *show, env={"D": "d"})
        self.assertEqual(self.lines(job), ["0 a b=b c c d", "1 own b=b  d", "2 a b=b  "])
        job = mpiexec("-genvlist", "A,D", *show, env={"A": "a", "B": "b", "D": "d"})
        self.assertEqual(self.lines(job), ["0 a   d"])

    def test_folders(self):
        here, there = self.folder(), self.folder()
        self.script(here / "near", "pwd")
        self.script(there / "far", "printenv PWD")
        job = mpiexec("-wdir", there, "./near", ":", "--wd", there, "far", ":", "near", cwd=here)
        self.assertEqual(self.lines(job), sorted(map(str, [there, there, here])))
        self.assertEqual(self.lines(mpiexec("-path", there, "far", cwd=here)), [str(here)])

    def test_config_file(self):
        path = self.folder() / "programs"
        path.write_text("# two\r\n-n 2 echo 'a  b' # of these\r\n\r\n-np 1 echo c\r\n")
        job = mpiexec("-l", "-configfile", path)
        self.assertEqual(self.lines(job), ["[0] a  b", "[1] a  b", "[2] c"])
        path.write_bytes("\ufeff-n 1 echo '#a' # it's one (of two)\r# b\recho c\r".encode())
        self.assertEqual(self.lines(mpiexec(f"--app={path}")), ["#a", "c"])
        for content, text in {b"": "names no program", "a".encode("utf-16"): "not plain"}.items():
            path.write_bytes(content)
            self.assert_fails(mpiexec("-configfile", path), 2, text)

    def test_help_and_version(self):
        self.assertIn("-bind-to", self.output(mpiexec("--help")))
        self.assertRegex(self.output(mpiexec("--version")), r"Hawser\) \d+\.\d+")

    def test_mistakes(self):
        for flags, text in {
            "": "no program",
            "-n 2": "no program",
            "true :": "no program",
            "-n": "-n needs a value",
            "-n 0 true": 'not "0"',
            "-n two true": 'not "two"',
            "-n 99999999999 true": "whole number",
            "--frobnicate true": "unknown flag --frobnicate",
            "\u2013n 2 true": "long dash",
            "--map-by ppr:2 true": "as in ppr:4:node",
            "--rankfile ranks true": "another launcher's flag; place ranks with",
            "--map-by ppr:2:core true": "at most one rank on each core",
            "--oversubscribe=1 true": "takes no value",
            "-bind-to moon true": 'not "moon"',
            "-map-by core:odd true": 'no modifier "odd"',
            "-cpu-set 8191 true": "CPU 8191",
            "-cpu-set a-b true": "a list such as",
            "-via pigeon true": 'not "pigeon"',
            "-configfile /no/file": "cannot read the config file /no/file",
        }.items():
            self.assert_fails(mpiexec(*flags.split()), 2, text)

    def test_programs_that_cannot_run(self):
        job = mpiexec("-n", 3, "no-such-program")
        self.assert_fails(job, 127, "cannot run no-such-program: No such file")
        self.assertEqual(len(job.stderr.splitlines()), 1)
        self.assert_fails(mpiexec("/etc/passwd"), 126, "Permission denied")
        self.assert_fails(mpiexec("-wdir", "/no/folder", "true"), 1, "cannot enter the folder")

    def test_limit_on_open_files(self):
        def limit(soft, hard):
            return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

        job = mpiexec("-n", 40, *shell("ulimit -n"), preexec_fn=limit(32, 1024))
        self.assertEqual(self.lines(job), ["32"] * 40)
        self.assert_fails(mpiexec("-n", 20, "true", preexec_fn=limit(32, 32)), 1, "ulimit")


@unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two CPUs")
@unittest.skipIf(run("unshare", "-rn", "true").returncode, "needs a namespace free of other jobs")
class Binding(Case):
    """Jobs see each other's claims within a network namespace, so each test makes its own."""

    show = "grep Cpus_allowed_list /proc/self/status | cut -f2"

    def setUp(self):
        self.cpus = [str(cpu) for cpu in sorted(os.sched_getaffinity(0))[:2]]
        self.both = self.masks_of(self.show)[0]

    def masks_of(self, script):
        script = script.replace("SHOW", f"sh -c '{self.show}'")
        confined = ["unshare", "-rn", "taskset", "-c", ",".join(self.cpus)]
        self.result = run(*confined, *shell(script), MPIEXEC, cwd=self.folder())
        return self.lines(self.result)

    def test_default(self):
        self.assertEqual(self.masks_of('"$0" -n 2 SHOW'), self.cpus)
        self.assertEqual(self.masks_of('"$0" -n 1 SHOW'), [self.both])
        self.assertEqual(self.masks_of('"$0" -n 3 SHOW'), [self.both] * 3)
        self.assertEqual(self.masks_of('"$0" -n 2 --bind-to none SHOW'), [self.both] * 2)

    def test_inside_the_inherited_set(self):
        last = self.cpus[1]
        self.assertEqual(
            self.masks_of(f'taskset -c {last} "$0" -n 2 -bind-to core SHOW'), [last] * 2
        )
        self.assertEqual(self.masks_of(f'"$0" -cpu-set {last} -report-bindings SHOW'), [last])
        self.assertIn(f"rank 0 is unbound, on CPUs {last}\n", self.result.stderr)

    def test_two_jobs(self):
        def beside(flags):
            first = f"\"$0\" {flags} sh -c '[ $PMI_RANK = 1 ] || {{ {self.show}; cat; }}' <hold"
            second = f'read -r mask; echo $mask; "$0" {flags} SHOW </dev/null'
            return self.masks_of(f"mkfifo hold; {first} | {{ {second}; }} 3>hold")

        self.assertEqual(beside("-bind-to hwthread"), self.cpus)
        self.assertEqual(beside("-n 2"), [self.cpus[0], self.both, self.both])
        self.assertEqual(beside("-n 2 -bind-to hwthread"), [self.cpus[0], self.both, self.both])
        self.assertIn("another job", self.result.stderr)


if __name__ == "__main__":
    unittest.main()
