"""C11 threads, futexes, polling and MPI."""

import subprocess

import harness
import scenarios
from scenarios import DELAY_S, SURELY_WAITED_S, objects


class C11(scenarios.Case):
    def check_wait(self, kind, name=None):
        for run in self.runs("waits/c11.c", kind, 2):
            row = self.assertWaitedForCulprit(run, kind)
            self.assertEqual(row["contended"], 1)
            if name:
                self.assertEqual(row["name"], name)

    def test_mutex(self):
        self.check_wait("mutex", "guard")

    def test_condition(self):
        self.check_wait("condition", "changed")

    def test_join(self):
        self.check_wait("join")

    def test_once(self):
        self.check_wait("once", "flag")

    def test_statuses(self):
        for run in self.runs("waits/c11.c", "statuses", 8):
            self.assertEqual(run.summary.object("guard")["acquisitions"], 2)


class Futexes(scenarios.Case):
    def test_standard_library(self):
        for scenario in ("future", "latch", "barrier", "semaphore", "atomic"):
            for run in self.runs("waits/futex.cpp", scenario, 2):
                row = self.assertWaitedForCulprit(run, "futex")
                self.assertRegex(row["name"], r"futex\.cpp:\d+")

    def test_results_and_errno(self):
        for run in self.runs("waits/futex.cpp", "results", 6):
            self.assertEqual(sum(row["contended"] for row in objects(run, "futex")), 1)

    def test_fork_through_syscall(self):
        for run in self.runs("waits/futex.cpp", "raw_fork", 2):
            self.assertEqual(sum(row["acquisitions"] for row in objects(run, "mutex")), 200000)
            self.assertEqual(sum(process["count"] for process in run.profile["processes"]), 2)


class Polling(scenarios.Case):
    def test_yield_loop_is_a_wait(self):
        for run in self.runs("waits/futex.cpp", "polling", 2):
            [row] = objects(run, "poll")
            self.assertBetween(row["wait_s"], SURELY_WAITED_S, run.summary["wall_s"])
            self.assertGreater(row["spin_s"] + row["ready_s"], SURELY_WAITED_S / 2)

    def test_yields_between_work_are_not(self):
        for run in self.runs("waits/futex.cpp", "yields_between_work", 2):
            self.assertEqual(objects(run, "poll"), [])

    def test_the_wait_lapses(self):
        for run in self.runs("waits/futex.cpp", "work_after_polling", 2):
            self.assertGreater(run.summary.function("culprit")["self_busy_s"], DELAY_S / 2)


class Mpi(scenarios.Case):
    # Two ranks on this machine, over shared memory.
    MPIRUN = ["mpirun", "-n", "2", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
              "--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "plm", "isolated",
              "--mca", "oob_tcp_if_include", "lo"]

    def flags(self, wrapper):
        harness.require("mpirun", wrapper)
        return [word for part in ("compile", "link")
                for word in subprocess.check_output([wrapper, f"--showme:{part}"],
                                                    text=True).split()]

    def second_rank(self, *command, prints):
        run = self.execute([*self.MPIRUN, *command], env={"QPROF_OUTPUT": "rank%r.json"})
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

    def test_fortran(self):
        program = harness.build("waits/mpi_fortran.f90", flags=self.flags("mpifort"))
        run = self.second_rank(harness.QPROF, "record", "--", program, prints="2")
        self.assertEqual(sorted(row["acquisitions"] for row in objects(run, "mpi_collective")),
                         [1, 25])
