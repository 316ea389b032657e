"""Two hosts, each a network namespace with its own name and address, and a cable between them."""

import os
import shutil
import subprocess
import sys
import time
import unittest

from network_jobs import NetworkTest

SKIPPED = 77


def enter(holder, *command):
    return ["nsenter", "--target", str(holder.pid), "--net", "--uts", *command]


class Namespaces(NetworkTest):
    def add_host(self, name):
        """The namespaces last as long as the process that is returned."""
        holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "sh", "-c", f"hostname {name}; echo; read line"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.addCleanup(holder.communicate)
        holder.stdout.readline()
        return holder

    def ip(self, host, command):
        return subprocess.check_output(enter(host, "ip", *command.split()), text=True)

    def test_a_cut_cable_ends_the_job(self):
        hosts = [self.add_host("north"), self.add_host("south")]
        self.ip(hosts[0], f"link add cable type veth peer name cable netns {hosts[1].pid}")
        for index, host in enumerate(hosts):
            self.ip(host, f"address add 10.0.0.{index + 1}/24 dev cable")
            self.ip(host, "link set cable up")
        while not all("state UP" in self.ip(host, "link show cable") for host in hosts):
            time.sleep(0.01)
        place = f'set -- --target $((PMI_RANK ? {hosts[1].pid} : {hosts[0].pid})) --net --uts "$@"'
        wrapper = ["sh", "-c", f'{place}; exec nsenter "$@"', "-"]
        settings = {"HAWSER_INTERFACE": "cable", "HAWSER_NETWORK_TIMEOUT": "1"}
        self.succeeds(self.start("delivery transfers rdma", settings=settings, wrapper=wrapper))

        folder = self.folder()
        job = self.start("absence endless", settings=settings, folder=folder, wrapper=wrapper)
        while not (folder / "running").exists() and job.poll() is None:
            time.sleep(0.01)
        self.ip(hosts[1], "link set cable down")
        self.fails(job, "lost rank (1 on host south|0 on host north): ")


def obstacle():
    if os.geteuid() != 0:
        return "making network namespaces takes root"
    if missing := [tool for tool in ("ip", "unshare", "nsenter") if not shutil.which(tool)]:
        return f"{missing[0]} is not installed"
    trial = subprocess.run(
        ["unshare", "--net", "--uts", "ip", "link", "add", "type", "veth"],
        capture_output=True,
        text=True,
        check=False,
    )
    return f"this host allows no veth pair: {trial.stderr}" if trial.returncode else None


if reason := obstacle():
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)
unittest.main()
