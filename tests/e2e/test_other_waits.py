"""C11 threads, futexes and polling."""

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
        newer = ["latch", "barrier", "semaphore", "atomic"]
        for scenario in ["future", *(newer if harness.compiler_version("gcc") >= 11 else [])]:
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
            rows = [row for row in objects(run, "poll") if row["name"] != "step_reached"]
            self.assertBetween(sum(row["spin_s"] + row["ready_s"] for row in rows),
                               SURELY_WAITED_S, run.summary["wall_s"])
            self.assertGreater(sum(self.blamed(row, "culprit") for row in rows),
                               SURELY_WAITED_S / 2)

    def test_yields_between_work_are_not(self):
        for run in self.runs("waits/futex.cpp", "yields_between_work", 2):
            self.assertLess(sum(row["spin_s"] for row in objects(run, "poll")), DELAY_S / 4)

    def test_work_after_yielding_is_work(self):
        for run in self.runs("waits/futex.cpp", "work_after_polling", 2):
            self.assertGreater(run.summary.function("culprit")["self_busy_s"], DELAY_S / 2)
