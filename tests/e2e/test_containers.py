"""Sandboxes, cgroups and launchers that show or give a program less than the whole machine."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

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
        run = self.sandboxed(*command, threads, 1.2)
        self.assertNotIn("hwloc", run.stderr)
        self.assertEqual(run.summary.object("tally_lock")["acquisitions"], threads)
        self.assertIn("no_schedstat", run.summary.warning_codes)
        self.assertLess(workers(run)["busy_s"], 1.01 * harness.CPUS * run.summary["wall_s"])
        self.assertGreater(workers(run)["ready_s"], workers(run)["busy_s"] / 2)
        self.assertGreater(workers(run)["busy_s"], workers(run)["ready_s"] / 5)

    def test_recorded(self):
        self.check_crowd(QPROF, "record", harness.build(CROWD))

    def test_linked(self):
        self.check_crowd(harness.build(CROWD, linked=True))


class Cgroups(harness.Case):
    """The sampler stays where it is, and the program enters a cgroup with a tenth of a CPU."""

    def setUp(self):
        rows = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
        _, controllers, path = next((row for row in rows if "cpu" in row[1].split(",")), rows[-1])
        try:
            group = Path(tempfile.mkdtemp(prefix="qprof-test-",
                                          dir=f"/sys/fs/cgroup/{controllers}{path}"))
            self.addCleanup(group.rmdir)
            (group / ("cpu.cfs_quota_us" if controllers else "cpu.max")).write_text("10000")
        except OSError as error:
            self.skipTest(f"cannot make a cgroup with a quota: {error}")
        self.enter = f"echo $$ > {group}/cgroup.procs"
        self.crowd = harness.build(CROWD)

    def check_quota(self, run):
        self.assertEqual(run.summary["quota"]["cpus"], 0.1)
        self.assertGreater(run.summary["quota"]["throttled_share"], 0.3)
        self.assertIn("quota of 0.1", run.summary["findings"][0]["title"])

    def test_before_exec(self):
        self.check_quota(self.recorded("sh", "-c", f"{self.enter} && exec {self.crowd} 2 1"))

    def test_while_it_runs(self):
        enter = self.enter.replace("$$", "$!")
        script = f"{self.crowd} 2 2 & sleep 0.02; {enter}; wait"
        self.check_quota(self.recorded("sh", "-c", script))

    def test_for_part_of_the_run(self):
        run = self.recorded("sh", "-c", f"{self.crowd} 1 0.3; {self.enter}; {self.crowd} 1 1")
        self.assertIsNone(run.summary["quota"])
        run.summary.row("findings", title="a cgroup's quota throttles part of the launch")


class Launcher(harness.Case):
    def test_the_idle_time_of_other_cpus_is_recorded(self):
        def idle_s():
            rows = [line.split() for line in Path("/proc/stat").read_text().splitlines()[1:]]
            return sum(int(row[4]) + int(row[5]) for row in rows if row[0].startswith("cpu")
                       and row[0] != f"cpu{FIRST_CPU}") / os.sysconf("SC_CLK_TCK")

        crowd = harness.build(CROWD)
        before_s, start_s = idle_s(), time.monotonic()
        run = self.execute(["taskset", "-c", FIRST_CPU, QPROF, "record", crowd, 2, 0.5])
        seen_s, passed_s = idle_s() - before_s, time.monotonic() - start_s
        spare_s = sum(interval["spare_ns"] for interval in run.profile["intervals"]) / 1e9
        unrecorded_s = (passed_s - run.summary["wall_s"] + 0.03) * (os.cpu_count() - 1)
        self.assertBetween(spare_s, seen_s - unrecorded_s, seen_s + 0.001)
        if spare_s > 0.9 * run.summary["wall_s"]:
            self.assertEqual(run.summary["findings"][0]["cause"], "binding")
