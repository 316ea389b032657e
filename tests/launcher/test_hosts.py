"""Host lists, and the commands that mpiexec gives to stand-ins for other launchers."""

import socket
import unittest

from launching import Case, mpiexec


class Hosts(Case):
    def setUp(self):
        self.path = self.folder()
        self.file = self.path / "hosts"

    def install(self, *names):
        for name in names:
            self.script(self.path / name, f'echo {name} "$@"')

    def hand_off(self, *arguments, **variables):
        return mpiexec(*arguments, "program", env={"PATH": str(self.path)} | variables)

    def test_this_host_needs_no_launcher(self):
        for hosts in ["localhost:3", f"{socket.gethostname().upper()}:2, 127.0.0.1"]:
            job = mpiexec("-hosts", hosts, "/bin/echo", "hi", env={"PATH": str(self.path)})
            self.assertEqual(self.lines(job), ["hi"] * 3)

    def test_says_what_to_install(self):
        self.assert_fails(self.hand_off("-hosts", "a,b"), 127, "Install mpiexec.hydra")
        self.assert_fails(self.hand_off("-via", "prterun"), 127, "prterun, which is not on PATH")

    def test_host_files_as_typed(self):
        self.install("mpiexec.hydra")
        for text in [
            "a:2\nb\n",
            "a\nA\nb",
            "\ufeff# mine\r\n\r\n  a : 2  # fast\r\nb\t\r\n",
            "a SLOTS = 2 max_slots=8\rb slots=1\r",
            "a 2, b",
            "# mine\ra:2\rb\r",
        ]:
            self.file.write_bytes(text.encode())
            self.assertIn("-hosts a:2,b:1 -n 3 ", self.output(self.hand_off("-f", self.file)), text)

    def test_ipv6_addresses(self):
        self.install("mpiexec.openmpi")
        self.file.write_text("[2001:db8::1]:2\n2001:db8::2 slots=3\n2001:db8::3\n")
        hosts = "--host 2001:db8::1:2,2001:db8::2:3,2001:db8::3:1 "
        self.assertIn(hosts, self.output(self.hand_off("-f", self.file)))

    def test_bad_host_files(self):
        for content, text in {
            b"# nothing\n": "names no host",
            b"a\nb:many\n": 'line 2: "many" is unexpected',
            b"a slots=0\n": 'not "0"',
            b"a:2:mlx5_0\n": 'not "2:mlx5_0"',
            b"a:4 binding=core:2\n": '"binding" is unexpected',
            b"node[1-4]\n": "is a range",
            b":4\n": "is no host name",
            b"a b\n": '"b" is unexpected',
            b"-oProxyCommand=x\n": "is no host name",
            b"a;reboot\n": "is no host name",
            "a\n".encode("utf-16"): "not plain text",
        }.items():
            self.file.write_bytes(content)
            self.assert_fails(self.hand_off("-hostfile", self.file), 2, text)
        self.assert_fails(self.hand_off("-f", "/no/file"), 2, "cannot read the host file /no/file")

    def test_placement(self):
        self.install("mpiexec.hydra")
        for flags, hosts in {
            "-hosts a:2,b:2 -n 5": "a:2,b:2,a:1 -n 5",
            "-H a,b -N 3": "a:3,b:3 -n 6",
            "--host a:2,b:2 --map-by node -n 3": "a:1,b:1,a:1 -n 3",
            "--host a,b:3,c:2 --map-by node -n 7": "a:1,b:1,c:1,b:1,c:1,b:1,a:1 -n 7",
            "-host a -n 2 first : -host b": "a:2,b:1 -n 3",
            "-hosts a,b first :": "a:1,b:1 -n 2",
        }.items():
            self.assertIn(f"-hosts {hosts} ", self.output(self.hand_off(*flags.split())))

    def test_ranks_for_each_socket_need_one_host(self):
        job = self.hand_off("-H", "a,b", "--map-by", "ppr:2:socket")
        self.assert_fails(job, 2, "use -ppn N -map-by socket")

    def test_batch_systems(self):
        self.install("srun", "prterun")
        self.file.write_text("a\na\nb\nb\n")
        job = self.hand_off(PBS_NODEFILE=str(self.file))
        self.assertRegex(self.output(job), "^prterun .* --host a:2,b:2 ")
        self.assertEqual(self.output(mpiexec("echo", "hi", env={"PBS_NODEFILE": ""})), "hi\n")
        job = self.hand_off(SLURM_JOB_ID="1", SLURM_JOB_NUM_NODES="2", SLURM_NTASKS="6")
        self.assertRegex(self.output(job), "^srun --mpi=pmi2 .* --ntasks 6 ")


if __name__ == "__main__":
    unittest.main()
