"""Jobs under the launchers that clusters have. They run in namespaces that hold only a loopback
interface, and that take every daemon with them when they end."""

import glob
import os
import shutil
import socket
import sys
import unittest

from launching import (
    MPIEXEC,
    RANK,
    ROUND_TRIP,
    Case,
    has_namespaces,
    mpiexec,
    needs,
    run,
    shell,
)

CHILD = f"1:system='{RANK}' start say=alone finish"
TWO_HOSTS = "127.0.0.2:2,127.0.0.3:1"


class Launcher:
    """What must hold under each of them."""

    def test_job(self):
        job = run(*self.launcher, "-n", 3, RANK, *ROUND_TRIP, CHILD)
        self.assertEqual(self.shown(job, "node"), self.nodes)
        self.assertEqual(job.stdout.count("alone"), 1)

    def test_abort(self):
        job = run(*self.launcher, "-n", 3, RANK, "start", "fence", "1:abort=7", "sleep=100000")
        self.assertIn(job.returncode, self.abort_statuses)

    def test_hand_off(self):
        steps = [RANK, *ROUND_TRIP]
        job = mpiexec(
            *self.hand_off,
            "--report-bindings",
            "-n",
            2,
            *steps,
            ":",
            "-env",
            "A",
            ": a",
            *steps,
            "system=echo $A$B",
            env={"B": "b"},
        )
        self.assertEqual(self.shown(job, "node"), self.nodes)
        self.assertEqual(self.shown(job, "program"), [0, 0, 1])
        self.assertIn(": ab", self.lines(job))
        self.assertRegex(job.stderr, r"rank 2 is on \S+, on CPUs \d")


@needs("mpiexec.hydra")
class Hydra(Launcher, Case):
    hand_off = ["-launcher", "fork", "-localhost", "127.0.0.1", "-hosts", TWO_HOSTS]
    launcher = ["mpiexec.hydra", *hand_off]
    nodes = [0, 0, 1]
    abort_statuses = [7]


@needs("mpiexec.openmpi")
class OpenMpi(Launcher, Case):
    hand_off = ["-via", "openmpi"]
    launcher = [
        "mpiexec.openmpi",
        "--allow-run-as-root",
        "--oversubscribe",
        "--mca",
        "odls_base_sigkill_timeout",
        "0",
    ]
    nodes = [0, 0, 0]
    abort_statuses = [7]

    def test_server_is_gone(self):
        job = run(RANK, "start", env={"PMIX_NAMESPACE": "gone", "PMIX_RANK": "1"})
        self.assert_fails(job, 1, "PMIx")


@needs("prterun")
class Prrte(Launcher, Case):
    hand_off = ["-via", "prterun"]
    launcher = ["prterun", "--allow-run-as-root", "--map-by", ":OVERSUBSCRIBE"]
    nodes = [0, 0, 0]
    abort_statuses = [7]


SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
StateSaveLocation=/run
SlurmdSpoolDir=/run/%n
SlurmdPidFile=/run/%n.pid
TmpFS=/run/%n
NodeName=a NodeAddr=127.0.0.1 Port=7001 CPUs=2
NodeName=b NodeAddr=127.0.0.1 Port=7002 CPUs=2
PartitionName=all Nodes=a,b Default=YES
"""


@needs("slurmctld", "slurmd", "srun")
class Slurm(Launcher, Case):
    hand_off = ["-via", "srun", "-hosts", "a:2,b:1"]
    launcher = ["srun", "--mpi=pmi2"]
    nodes = [0, 0, 1]
    abort_statuses = [7, 137]

    @classmethod
    def setUpClass(cls):
        # Slurm looks addresses up in a way that fails while 127.0.0.1 is the only one.
        run("ip", "address", "add", "127.0.0.9/8", "dev", "lo", check=True)
        cls.addClassCleanup(run, "ip", "address", "delete", "127.0.0.9/8", "dev", "lo")
        os.environ["SLURM_CONF"] = "/run/slurm.conf"
        with open("/run/slurm.conf", "w") as configuration:
            configuration.write(SLURM_CONF.format(host=socket.gethostname().partition(".")[0]))
        node = ["unshare", "--uts", *shell("mkdir /run/$0 && hostname $0 && slurmd -N $0")]
        for daemon in [["slurmctld", "-i"], [*node, "a"], [*node, "b"]]:
            run(*daemon, check=True, stdout=None, stderr=None)
            cls().wait_until(lambda: "UP" in run("scontrol", "ping").stdout)
        cls().wait_until(lambda: run("sinfo", "-ho", "%D %t").stdout == "2 idle\n")

    @unittest.skipUnless(glob.glob("/usr/lib/*/slurm*/mpi_pmix.so"), "this Slurm has no PMIx")
    def test_pmix(self):
        job = run("srun", "--mpi=pmix", "-n", 3, RANK, *ROUND_TRIP)
        self.assertEqual(self.shown(job, "node"), self.nodes)

    def test_no_handshake(self):
        job = run("srun", "--mpi=none", "-n", 2, RANK, "start")
        self.assert_fails(job, 1, "Use srun --mpi=pmi2")

    def test_mpiexec_fills_an_allocation(self):
        job = run("salloc", "-N", 2, "-n", 4, MPIEXEC, RANK, *ROUND_TRIP)
        self.assertEqual(self.shown(job, "node"), [0, 0, 1, 1])


def enter_namespaces():
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    prepare = shell('mount -t tmpfs none /run && ip link set lo up && "$@"')
    # PMIx keeps memory until exit.
    variables = {"TEST_IS_CONFINED": "1", "TMPDIR": "/run", "LSAN_OPTIONS": "detect_leaks=0"}
    command = [*unshare, *prepare, "sh", sys.executable, "-B", *sys.argv]
    os.execvpe("unshare", command, os.environ | variables)


if __name__ == "__main__":
    if os.environ.get("TEST_IS_CONFINED"):
        unittest.main()
    elif shutil.which("ip") and has_namespaces():
        enter_namespaces()
    else:
        print("skipped: namespaces need root and iproute2")
        sys.exit(77)
