"""Two ranks on this machine, over shared memory, with each of the two families of MPI."""

import re
import subprocess

import harness
import scenarios
from scenarios import SURELY_WAITED_S, objects


class OpenMpi(scenarios.Case):
    SUFFIX = "openmpi"
    OPTIONS = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1",
               "--mca", "btl", "self,vader", "--mca", "plm", "isolated",
               "--mca", "oob_tcp_if_include", "lo"]
    LARGE_ALLREDUCE = "MPI_Allreduce"

    def flags(self, wrapper):
        harness.require(f"mpirun.{self.SUFFIX}", f"{wrapper}.{self.SUFFIX}")
        words = subprocess.check_output([f"{wrapper}.{self.SUFFIX}", "-show"], text=True).split()
        return [word for word in words if word.startswith(("-I", "-L", "-l"))]

    def second_rank(self, *command, prints):
        run = self.execute([f"mpirun.{self.SUFFIX}", *self.OPTIONS, "-n", 2, *command],
                           env={"QPROF_OUTPUT": "rank%r.json"})
        self.assertEqual(run.stdout, prints * 2)
        run.profile_path = run.directory / "rank1.json"
        return run

    def check_waits(self, *command):
        run = self.second_rank(*command, prints="30")
        exchange = run.summary.row("objects", kind="mpi_wait")
        self.assertEqual(exchange["acquisitions"], 1)
        self.assertGreater(exchange["wait_s"], SURELY_WAITED_S)
        collectives = objects(run, "mpi_collective")
        self.assertEqual([row["acquisitions"] for row in collectives], [1, 1, 1])
        self.assertGreater(sum(row["spin_s"] + row["ready_s"] for row in collectives),
                           SURELY_WAITED_S / 2)

    def test_linked(self):
        self.check_waits(harness.build("waits/mpi.c", linked=True, flags=self.flags("mpicc")))

    def test_recorded(self):
        program = harness.build("waits/mpi.c", flags=self.flags("mpicc"))
        self.check_waits(harness.QPROF, "record", "--", program)

    def test_plugin(self):
        plugin = harness.build("waits/mpi.c", flags=["-shared", "-fPIC", *self.flags("mpicc")])
        self.check_waits(harness.build("openmp/host.c", linked=True), "now", plugin)

    def test_making_things_and_large_counts(self):
        program = harness.build("waits/mpi_calls.c", flags=self.flags("mpicc"))
        run = self.second_rank(harness.QPROF, "record", "--", program, prints="2")
        calls = {row["name"].split()[0]: row for row in objects(run, "mpi_collective")}
        delayed = ["MPI_Win_allocate_shared", "MPI_Comm_create_group",
                   "MPI_Dist_graph_create_adjacent", self.LARGE_ALLREDUCE]
        self.assertCountEqual(calls, [*delayed, "MPI_Win_free", "MPI_Finalize"])
        for name in delayed[1:]:
            self.assertGreater(calls[name]["wait_s"], SURELY_WAITED_S, name)

    def test_fortran_waits_are_named_after_the_callers_line(self):
        source = "waits/mpi_fortran.f90"
        lines = {match[1]: number for number, line
                 in enumerate((harness.PROGRAMS / source).read_text().splitlines(), 1)
                 if (match := re.search(r"call (MPI_\w+)", line))}
        for binding in ([], ["-DF08"]):
            program = harness.build(source, flags=["-cpp", *binding, *self.flags("mpifort")])
            run = self.second_rank(harness.QPROF, "record", "--", program, prints="2")
            rows = objects(run, "mpi_collective") + objects(run, "mpi_wait")
            self.assertEqual({row["name"].split()[0]: row["acquisitions"] for row in rows},
                             {"MPI_Allreduce": 25, "MPI_Sendrecv": 1, "MPI_Finalize": 1})
            # gfortran gives a call with one argument the line of its procedure.
            for row in (row for row in rows if not row["name"].startswith("MPI_Finalize")):
                line = lines[row["name"].split()[0]]
                # A statement of two lines may be given either.
                self.assertRegex(row["name"], rf"\(mpi_fortran.f90:({line}|{line + 1})\)$")


class Mpich(OpenMpi):
    SUFFIX = "mpich"
    OPTIONS = ["-launcher", "fork", "-iface", "lo", "-genv", "UCX_TLS", "self,sm"]
    LARGE_ALLREDUCE = "MPI_Allreduce_c"
