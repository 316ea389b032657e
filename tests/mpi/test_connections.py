"""Jobs that connect, join and spawn within and between network namespaces."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from namespaces import cabled_hosts, enter, lone_host, skip_without_namespaces

MPIEXEC = f"{os.environ['TEST_PREFIX']}/bin/mpiexec"
PROGRAM = f"{os.environ['TEST_PROGRAMS']}/mpi_connections"
LOOPBACK, LISTENING = "0100007F", "0A"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def sockets(host, kind):
    lines = Path(f"/proc/{host.pid}/net/{kind}").read_text().splitlines()
    return [line.split() for line in lines[1:]]


def listeners(host):
    return {row[1].split(":")[0] for row in sockets(host, "tcp") if row[3] == LISTENING}


class Connections(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.north, self.south = cabled_hosts(self)

    def start(self, host, steps, ranks=1, wrapper=(), **settings):
        job = subprocess.Popen(
            enter(host, MPIEXEC, "-n", str(ranks), *wrapper, PROGRAM, *steps.split()),
            cwd=self.folder,
            env={**os.environ, **settings},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.terminate)
        return job

    def succeed(self, *jobs):
        for job in jobs:
            self.assertEqual((job.communicate(timeout=60)[1], job.returncode), ("", 0))

    def fails(self, job, pattern):
        self.assertRegex(job.communicate(timeout=60)[1], pattern)
        self.assertNotEqual(job.returncode, 0)

    def hanging(self, count):
        """Returns a process id for "parent" and for "child"."""
        wait_until(lambda: len(list(self.folder.glob("hanging.*"))) == count)
        return {n.read_text().strip(): int(n.suffix[1:]) for n in self.folder.glob("hanging.*")}

    def test_a_server_takes_clients_from_here_and_then_from_afar(self):
        server = self.start(self.north, "spawn localhost open accept part accept", 2)
        self.succeed(self.start(self.north, "connect"))
        self.succeed(self.start(self.south, "connect", 2, HAWSER_RANKS_PER_NODE="1"), server)
        self.fails(self.start(self.south, "connect"), r"10\.0\.0\.1:\d+: it is closed.*ERR_PORT")

    def test_children_on_the_loopback_outlast_a_join_with_another_host(self):
        first = self.start(self.north, "spawn localhost listen", HAWSER_RDMA_THRESHOLD="1K")
        self.succeed(self.start(self.south, "dial 10.0.0.1"), first)

    def test_a_job_on_two_hosts_spawns(self):
        place = f"--target $((PMI_RANK ? {self.south.pid} : {self.north.pid})) --net --uts"
        wrapper = ["sh", "-c", f'exec nsenter {place} "$@"', "-"]
        settings = {"HAWSER_RANKS_PER_NODE": "1", "HAWSER_INTERFACE": "cable"}
        self.succeed(self.start(self.north, "spawn localhost", 2, wrapper, **settings))

    @unittest.skipUnless(shutil.which("mpiexec.hydra"), "Hydra is not installed")
    def test_children_start_on_another_host(self):
        ssh = self.folder / "ssh"
        ssh.write_text(f'#!/bin/sh\nshift 2; exec {" ".join(enter(self.south))} sh -c "$*"\n')
        ssh.chmod(0o755)
        hydra = {"HYDRA_LAUNCHER": "ssh", "HYDRA_LAUNCHER_EXEC": str(ssh), "HYDRA_IFACE": "cable"}
        self.succeed(self.start(self.north, "spawn 10.0.0.2", **hydra))
        self.assertEqual((self.folder / "childs-host").read_text(), "south\n")

    def test_a_host_with_no_network_serves_only_itself(self):
        island = lone_host(self, "island")
        server = self.start(island, "open accept")
        self.fails(self.start(self.south, "connect"), "on another host, which found no interface")
        self.succeed(self.start(island, "connect"), server)

    def test_both_sides_hear_of_a_client_that_cannot_be_reached(self):
        server = self.start(self.north, "open accept")
        for job in self.start(self.south, "connect", HAWSER_INTERFACE="lo"), server:
            self.fails(job, "host south has no interface to the other hosts")

    def test_only_the_secret_admits_a_caller(self):
        server = self.start(self.north, "open accept")
        wait_until((self.folder / "port").exists)
        number = (self.folder / "port").read_text().split(":")[-1].strip()
        call = (
            f"import socket; silent, wrong = (socket.create_connection(('10.0.0.1', {number}))"
            " for _ in range(2)); wrong.send(bytes(8)); assert not wrong.recv(1)"
        )
        subprocess.run(enter(self.south, sys.executable, "-c", call), check=True, timeout=60)
        self.succeed(self.start(self.south, "connect"), server)

    def test_a_client_takes_its_server_along_only_while_connected(self):
        steps = "open accept copy part accept part accept copy hang"
        server = self.start(self.north, steps, HAWSER_NETWORK_TIMEOUT="1")
        self.fails(self.start(self.south, "connect copy part abort"), "aborted")
        client = self.start(self.south, "connect part connect copy hang")
        os.kill(self.hanging(2)["child"], signal.SIGKILL)
        self.fails(client, "signal 9|SIGKILL")
        self.fails(server, "lost rank 0 of another job on host south")

    def test_a_spawn_stays_on_the_loopback_and_a_death_leaves_nothing(self):
        for victim in "parent", "child":
            job = self.start(self.north, "spawn localhost hang")
            processes = self.hanging(3)
            self.assertEqual(listeners(self.north), {LOOPBACK})
            os.kill(processes[victim], signal.SIGKILL)
            # This waits until every process has closed its standard error.
            self.fails(job, "signal 9|SIGKILL")
            wait_until(lambda: not listeners(self.north) and not sockets(self.north, "unix"))
            for note in self.folder.glob("hanging.*"):
                note.unlink()


skip_without_namespaces()
unittest.main()
