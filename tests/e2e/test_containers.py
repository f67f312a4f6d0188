"""Sandboxes, cgroups and launchers that show or give a program less than the whole machine."""

import os
import subprocess

import harness
from harness import QPROF

CROWD = "platform/crowd.c"
FIRST_CPU = min(os.sched_getaffinity(0))


def workers(run):
    return run.summary.row("groups", name="work")


class NoSchedstat(harness.Case):
    def test_time_that_another_process_takes_is_not_busy(self):
        if harness.SANITIZED:
            self.skipTest("the sanitizer must be loaded first")
        crowd = harness.build(CROWD)
        shim = harness.build("platform/no_schedstat.c", flags=["-shared", "-fPIC"])
        pinned = ["taskset", "-c", FIRST_CPU]
        self.start([*pinned, crowd, 3, 30])
        run = self.execute([*pinned, QPROF, "record", crowd, 1, 1], env={"LD_PRELOAD": shim})
        self.assertIn("no_schedstat", run.summary.warning_codes)
        self.assertAlmostEqual(workers(run)["busy_s"], float(run.stdout), delta=0.1)
        self.assertGreater(workers(run)["ready_s"], 0.5)


class Gvisor(harness.Case):
    def sandboxed(self, *command):
        harness.require("runsc")
        if harness.SANITIZED:
            self.skipTest("the sanitizer is not made for gVisor")
        directory = self.new_directory()
        runsc = ["runsc", "--network=none", "--ignore-cgroups", f"--root={self.new_directory()}",
                 "do", "-force-overlay=false", "-cwd", directory]
        if subprocess.run([*runsc, "true"], capture_output=True).returncode:
            self.skipTest("runsc cannot start here; it needs root")
        return self.execute([*runsc, *command], directory=directory)

    def check_crowd(self, *command):
        threads = 3 * harness.CPUS
        run = self.sandboxed(*command, threads, 0.7)
        self.assertNotIn("hwloc", run.stderr)
        self.assertEqual(run.summary.object("tally_lock")["acquisitions"], threads)
        self.assertIn("no_schedstat", run.summary.warning_codes)
        self.assertLess(workers(run)["busy_s"], 1.01 * harness.CPUS * run.summary["wall_s"])
        self.assertGreater(workers(run)["ready_s"], workers(run)["busy_s"] / 2)
        self.assertGreater(workers(run)["busy_s"], 0.3 * harness.CPUS)

    def test_recorded(self):
        self.check_crowd(QPROF, "record", harness.build(CROWD))

    def test_linked(self):
        self.check_crowd(harness.build(CROWD, linked=True))
