"""How a process finds its place in a job."""

import os
import socket
import subprocess
import threading
import time
import unittest

from launching import MPIEXEC, RANK, ROUND_TRIP, Case, has_namespaces, mpiexec, run, shell


class Boot(Case):
    def test_alone(self):
        self.assertEqual(self.shown(run(RANK, *ROUND_TRIP), "size"), [1])

    def test_under_mpiexec(self):
        job = mpiexec("-usize", 9, "-n", 2, RANK, *ROUND_TRIP, ":", "-n", 3, RANK, *ROUND_TRIP)
        self.assertEqual(self.shown(job, "program"), [0, 0, 1, 1, 1])
        self.assertEqual(self.shown(job, "universe"), [9] * 5)
        self.assertEqual(self.shown(job, "local_size"), [5] * 5)

    def test_bound_ranks_know_the_cores_that_they_share(self):
        (cores,) = self.shown(run(RANK, "start", "show", "finish"), "host_cores")
        job = mpiexec("-n", 2, "-bind-to", "hwthread", RANK, *ROUND_TRIP)
        self.assertEqual(self.shown(job, "host_cores"), [cores] * 2)

    def test_programs_in_turn(self):
        job = mpiexec("-n", 3, *shell('"$0" "$@" && "$0" "$@"'), RANK, *ROUND_TRIP)
        self.assertEqual(self.shown(job, "rank"), [0, 0, 1, 1, 2, 2])

    def test_pretend_nodes(self):
        for setting, nodes in [("2", [0, 0, 1, 1, 2, 2]), (" 1, 3 ", [0, 1, 1, 1, 2, 3])]:
            job = mpiexec("-n", 6, RANK, *ROUND_TRIP, env={"HAWSER_RANKS_PER_NODE": setting})
            self.assertEqual(self.shown(job, "node"), nodes)
            self.assertEqual(self.shown(job, "host_ranks"), [6] * 6)
        for setting in ["0", "1,,2", "two"]:
            job = run(RANK, "start", env={"HAWSER_RANKS_PER_NODE": setting})
            self.assert_fails(job, 1, f'HAWSER_RANKS_PER_NODE is "{setting}"')

    def test_a_child_is_no_rank(self):
        job = mpiexec("-n", 2, RANK, "start", f"1:system='{RANK}' start show finish", "finish")
        self.assertEqual(self.shown(job, "size"), [1])

    def test_nested_job(self):
        nested = f"1:system='{MPIEXEC}' -n 3 '{RANK}' start exchange show finish"
        job = mpiexec("-n", 2, RANK, "start", nested, "exchange", "finish")
        self.assertEqual(self.shown(job, "size"), [3] * 3)

    def test_fork_at_init(self):
        job = run(RANK, "say=before", "fork=3", *ROUND_TRIP)
        self.assertEqual(self.shown(job, "size"), [3] * 3)
        self.assertEqual(job.stdout.count("before"), 1)
        job = run(RANK, "fork=3", "start", "2:exit=5", "fence")
        self.assert_fails(job, 5, "hawser: rank 2 exited with status 5 without finalizing")

    def test_a_launcher_overrides_forking(self):
        self.assertEqual(self.shown(mpiexec("-n", 2, RANK, "fork=3", *ROUND_TRIP), "size"), [2, 2])

    def test_several_processes_without_a_handshake(self):
        for variable in ["SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"]:
            job = run(RANK, "start", env={variable: "4"})
            self.assert_fails(job, 1, f"{variable} says that this is one of 4 processes")
            for way_out in [{variable: "1"}, {variable: "4", "HAWSER_ALONE": "yes"}]:
                self.assertEqual(self.shown(run(RANK, *ROUND_TRIP, env=way_out), "size"), [1])

    def test_wrapper_closes_the_socket(self):
        job = mpiexec("-n", 2, "bash", "-c", 'exec "$0" start {PMI_FD}>&-', RANK)
        self.assert_fails(job, 1, "closed the launcher's socket")

    @unittest.skipUnless(has_namespaces(), "namespaces need root")
    def test_cgroup_limits(self):
        """Lays out each version's files, in a mount namespace."""
        layouts = {
            "0::/a/b": "mkdir -p a/b; echo max >a/b/memory.max; echo 8192 >a/memory.max;"
            "echo 'max 100' >cpu.max; echo '50 100' >a/b/cpu.max",
            "3:cpu,cpuacct:/hidden\n2:memory:/hidden\n1:cpuset:/": "mkdir cpu memory;"
            "echo 8192 >memory/memory.limit_in_bytes;"
            "echo 100 | tee cpu/cpu.cfs_quota_us >cpu/cpu.cfs_period_us",
        }
        for membership, files in layouts.items():
            script = (
                f"set -e; mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; {files};"
                f"echo '{membership}' >own; mount --bind own /proc/$$/cgroup; exec \"$0\" limits"
            )
            self.assertEqual(
                self.output(run("unshare", "--mount", *shell(script), RANK)),
                "1 cores, 8192 bytes by the cgroup's memory limit\n",
            )


SPARSE_ANSWERS = {
    "init": "response_to_init",
    "get_maxes": "maxes vallen_max=64",
    "get_appnum": "appnum appnum=-1",
    "get_universe_size": "universe_size size=-1",
    "get_my_kvsname": "my_kvsname kvsname=job",
    "put": "put_result",
    "get": "get_result value={}",
    "barrier_in": "barrier_out",
    "finalize": "finalize_ack",
}


class SparseLauncher(Case):
    """A PMI-1 server that gives as little as the protocol allows, and starts only once."""

    def serve(self, connection, values, barrier, requests):
        with connection, connection.makefile("rw") as stream:
            for line in stream:
                words = dict(word.split("=", 1) for word in line.split())
                requests.append(words["cmd"] if len(words.get("value", "")) < 64 else "too long")
                if words["cmd"] == "put":
                    values.setdefault(words["key"], words["value"])
                if words["cmd"] == "barrier_in":
                    barrier.wait(30)
                value = values.get(words.get("key"), "")
                print("cmd=" + SPARSE_ANSWERS[words["cmd"]].format(value), file=stream, flush=True)

    def test_an_abort_gives_time_to_read_the_last_words(self):
        ours, theirs = socket.socketpair()
        place = {"PMI_FD": str(theirs.fileno()), "PMI_RANK": "0", "PMI_SIZE": "1"}
        with theirs:
            process = subprocess.Popen(
                [RANK, "start", "say=why", "abort=3"],
                env=os.environ | place,
                pass_fds=[theirs.fileno()],
                stdout=subprocess.PIPE,
            )
        with process, ours, ours.makefile("rw") as stream:
            for line in stream:
                command = line.split()[0].removeprefix("cmd=")
                if command == "abort":
                    break
                answered_at = time.monotonic()
                print("cmd=" + SPARSE_ANSWERS[command].format(""), file=stream, flush=True)
            self.assertGreater(time.monotonic() - answered_at, 0.2)
            self.assertEqual((command, process.stdout.read()), ("abort", b"why\n"))

    def launch(self, mapping, wrappers):
        values = {"PMI_process_mapping": mapping}
        barrier = threading.Barrier(len(wrappers))
        ranks = []
        for rank, wrapper in enumerate(wrappers):
            ours, theirs = socket.socketpair()
            place = {"PMI_FD": theirs.fileno(), "PMI_RANK": rank, "PMI_SIZE": len(wrappers)}
            with theirs:
                process = subprocess.Popen(
                    [*wrapper, RANK, *ROUND_TRIP],
                    env=os.environ | {name: str(value) for name, value in place.items()},
                    pass_fds=[theirs.fileno()],
                    stdout=subprocess.PIPE,
                    text=True,
                )
            requests = []
            arguments = (ours, values, barrier, requests)
            threading.Thread(target=self.serve, args=arguments).start()
            ranks.append((process, requests))

        output = ""
        for process, requests in ranks:
            output += process.communicate(timeout=30)[0]
            self.assertEqual(process.returncode, 0)
            self.assertEqual([requests.count(name) for name in ["init", "finalize"]], [1, 1])
            self.assertNotIn("too long", requests)
        return self.shown(subprocess.CompletedProcess([], 0, output), "node")

    def test_mapping(self):
        self.assertEqual(self.launch("(vector,(1,1,1),(0,1,1))", [[]] * 3), [0, 1, 0])

    def test_no_mapping(self):
        self.assertEqual(self.launch("", [[]] * 2), [0, 0])

    @unittest.skipUnless(has_namespaces(), "namespaces need root")
    def test_no_mapping_and_two_networks(self):
        self.assertEqual(self.launch("", [[], ["unshare", "--net"], []]), [0, 1, 0])


if __name__ == "__main__":
    unittest.main()
