"""Recording several runs or ranks of a real program, and reading them together."""

import json
import os
import re

import harness
from harness import QPROF, QPROF_DUMP


class Scale(harness.Case):
    def test_the_suggested_command_reads_every_run_and_nothing_else(self):
        directory = self.new_directory()
        (directory / "it's a.8.json").write_text("left by an earlier command")
        run = self.recorded("sleep", "0.02", directory=directory,
                            options=["--scale", "1,2,1", "-o", "it's a.json"])
        command = run.stderr.splitlines()[-1].split("with: ")[1]
        shown = self.execute(["sh", "-c", command + " --format json"], directory=directory,
                             env={"PATH": f"{QPROF_DUMP.parent}:{os.environ['PATH']}"})
        self.assertEqual([(row["count"], row["profiles"])
                          for row in json.loads(shown.stdout)["runs"]], [(1, 2), (2, 1)])

    def test_each_run_reads_the_same_input(self):
        run = self.recorded("cat", options=["--scale", "1,2"], stdin=b"text\n")
        self.assertEqual(run.stdout, "text\ntext\n")

    def test_more_threads_than_cpus(self):
        run = self.execute(["taskset", "-c", min(os.sched_getaffinity(0)), QPROF, "record",
                            "--scale", "4", "true"])
        self.assertIn("4 threads on only 1 CPU", run.stderr)

    def test_a_failure_ends_the_series(self):
        run = self.recorded("sh", "-c", "echo {}; test {} != 2", options=["--scale", "1,2,3"],
                            status=1)
        self.assertEqual(run.stdout, "1\n2\n")
        self.assertIn("no more runs", run.stderr)


class Ranks(harness.Case):
    # On this machine, over shared memory.
    MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe",
              "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
              "--mca", "plm", "isolated", "--mca", "oob_tcp_if_include", "lo"]

    def test_each_rank_has_a_profile_and_keeps_its_binding(self):
        harness.require("mpirun")
        run = self.execute([*self.MPIRUN, "-n", 4, "--bind-to", "hwthread:overload-allowed",
                            QPROF, "record", "sh", "-c", "echo $OMPI_COMM_WORLD_RANK"
                            " $(grep Cpus_allowed_list /proc/self/status | cut -f2)"])
        bindings = dict(map(int, line.split()) for line in run.stdout.splitlines())
        self.assertEqual(sorted(bindings), [0, 1, 2, 3])
        paths = [run.directory / f"profile.{rank}.json" for rank in range(4)]
        self.assertEqual(sorted(run.directory.iterdir()), paths)
        for rank, path in enumerate(paths):
            profile = json.loads(path.read_text())
            self.assertEqual(profile["machine"]["allowed"], [bindings[rank]])
            self.assertLessEqual(set(profile["sampler"]["cpus"]), {bindings[rank]})
        self.assertIn("4 ranks of sh", harness.dump(*paths).stdout)
        self.assertEqual(re.findall("qprof-dump .*", run.stderr), ["qprof-dump profile.*.json"])

    def test_the_merged_report_names_each_call(self):
        harness.require("mpirun", "mpicc")
        directory = self.new_directory()
        self.execute(["mpicc", "-O2", "-g", "-D_GNU_SOURCE", f"-I{harness.ROOT}",
                      harness.PROGRAMS / "waits" / "mpi.c", "-o", "app"], directory=directory)
        self.execute([*self.MPIRUN, "-n", 2, QPROF, "record", "./app"], directory=directory)
        report = harness.summarize(*sorted(directory.glob("profile.*.json")))
        calls = {row["name"].split()[0]: row for row in report["objects"]
                 if row["kind"].startswith("mpi_")}
        self.assertCountEqual(calls,
                              ["MPI_Barrier", "MPI_Sendrecv", "MPI_Allreduce", "MPI_Finalize"])
        self.assertRegex(calls["MPI_Sendrecv"]["name"], r" in plugin_run \(mpi.c:\d+\)$")

    def test_a_slurm_batch_script_is_no_rank(self):
        run = self.recorded("true", env={"SLURM_PROCID": 0, "SLURM_NTASKS": 4})
        self.assertIsNone(run.profile["run"]["rank"])
