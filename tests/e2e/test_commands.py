"""qprof's commands and options."""

import json
import os
import shutil
import signal
import time
import unittest

import harness
from harness import QPROF


class Record(harness.Case):
    def test_status_and_streams_are_the_programs(self):
        run = self.recorded("sh", "-c", "cat; exit 7", stdin=b"hello", status=7)
        self.assertEqual(run.stdout, "hello")
        self.assertEqual(run.stderr, "qprof: wrote the profile; read it with: "
                                     "qprof-dump profile.json\n")
        self.assertEqual((run.profile["run"]["end"], run.profile["run"]["status"]), ("exit", 7))
        self.assertEqual(self.recorded("true", options=["-q"]).stderr, "")

    def test_a_program_that_cannot_run_leaves_the_old_profile(self):
        directory = self.new_directory()
        (directory / "profile.json").write_text("old")
        for command, status in ("no-such-program", 127), ("./profile.json", 126):
            run = self.recorded(command, directory=directory, status=status)
            self.assertIn(command, run.stderr)
            self.assertEqual((directory / "profile.json").read_text(), "old")

    def test_bad_options_are_named(self):
        for options in (["--rate", "fast"], ["--delay", "-1"], ["--dedicate", "x"],
                        ["--scale", "1,,2"], ["--nonsense"]):
            run = self.recorded("echo", "ran", options=options, status=2)
            self.assertIn(options[0], run.stderr)
            self.assertEqual(run.stdout, "")

    def test_output_patterns(self):
        run = self.linked("basics/calls.c", env={"QPROF_OUTPUT": "%p-%h-%r-%%.json"})
        self.assertEqual([path.name for path in run.directory.iterdir()],
                         [f"{run.pid}-{os.uname().nodename}-0-%.json"])

    def test_each_rank_has_its_own_profile(self):
        for launcher in ({"OMPI_COMM_WORLD_RANK": 3}, {"PMI_RANK": 3},
                         {"SLURM_PROCID": 3, "SLURM_STEP_NUM_TASKS": 4}):
            run = self.recorded("true", env=launcher)
            profile = json.loads((run.directory / "profile.3.json").read_text())
            self.assertEqual(profile["run"]["rank"], 3)

    def test_output_to_a_pipe(self):
        run = self.execute(["sh", "-c", '"$0" record -o /dev/stdout true | "$1" -f json -',
                            QPROF, harness.QPROF_DUMP])
        self.assertEqual(json.loads(run.stdout)["command"], ["true"])

    def test_scale_runs_once_for_each_count(self):
        run = self.recorded("sh", "-c", "echo t{} $OMP_NUM_THREADS; unset OMP_NUM_THREADS; nproc",
                            options=["--scale", "1,2"])
        self.assertEqual(run.stdout, f"t1 1\n1\nt2 2\n{min(2, harness.CPUS)}\n")
        self.assertIn("run 2 of 2", run.stderr)
        for count in 1, 2:
            profile = json.loads((run.directory / f"profile.{count}.json").read_text())
            self.assertEqual(profile["run"]["scale"], count)
            self.assertEqual(len(profile["machine"]["allowed"]), min(count, harness.CPUS))

    def test_delay_and_duration_bound_the_recording(self):
        run = self.recorded("sleep", "1.5", options=["--delay", "300ms", "--duration", "0.3"])
        self.assertGreater(run.profile["run"]["wall_ns"], 1.4e9)
        self.assertBetween(run.summary["wall_s"], 0.15, 0.9)
        self.assertEqual([run.profile["snapshots"][end][1] for end in (0, -1)], [-1, -1])

    def test_help_and_version(self):
        self.assertIn("QPROF_DEDICATE", self.execute([QPROF, "--help"]).stdout)
        self.assertRegex(self.execute([QPROF, "--version"]).stdout, r"^qprof \d")
        self.assertIn("qprof record", self.execute([QPROF, "ls"], status=2).stderr)


class Control(harness.Case):
    def begin(self, *prefix, linked=False, env=None):
        directory = self.new_directory()
        os.mkfifo(directory / "orders")
        program = harness.build("basics/stepper.c", linked=linked)
        self.run_ = self.start([*prefix, program, "orders"], directory=directory, env=env)
        self.run_.wait_for_output("\n")
        self.pid = int(self.run_.stdout.split()[1])
        self.orders = open(directory / "orders", "w", buffering=1)
        self.addCleanup(self.orders.close)

    def steps(self, count):
        print(count, file=self.orders)
        self.run_.wait_for_output(f"did {count}\n")

    def control(self, command, pid=None, **options):
        return self.execute([QPROF, command, pid or self.pid], **options)

    def end(self):
        self.orders.close()
        return self.run_.finish().summary

    def test_only_what_ran_while_recording_is_counted(self):
        self.begin(linked=True)
        self.steps(1)
        self.control("stop")
        self.steps(40)
        self.control("start")
        self.steps(4)
        self.control("stop")
        self.steps(8)
        summary = self.end()
        self.assertEqual(summary.object("step_lock")["acquisitions"], 5)
        self.assertEqual(summary.function("step")["calls"], 5)
        self.assertLess(summary["ledger"]["busy_s"], 0.15)

    def test_paused_until_started_through_the_launchers_pid(self):
        self.begin(QPROF, "record", "--paused", "--")
        self.steps(2)
        self.control("start", self.run_.pid)
        self.steps(3)
        self.assertEqual(self.end().object("step_lock")["acquisitions"], 3)

    def test_snapshot_while_the_program_goes_on(self):
        self.begin(QPROF, "record", "--")
        self.steps(2)
        self.assertIn(str(self.run_.profile_path), self.control("snapshot").stderr)
        so_far = self.run_.summarize()
        self.assertFalse(so_far["complete"])
        self.assertEqual(so_far.object("step_lock")["acquisitions"], 2)
        self.steps(3)
        self.assertEqual(self.end().object("step_lock")["acquisitions"], 5)

    def test_a_deadlock_shows_in_a_snapshot_and_after_a_kill(self):
        def deadlocks():
            time.sleep(0.2)
            self.control("snapshot")
            return self.run_.summarize()["deadlocks"]

        self.begin(QPROF, "record", "--")
        print(0, file=self.orders)
        found = harness.wait_until(deadlocks, "the deadlock", timeout=20)
        os.kill(self.pid, signal.SIGKILL)
        for cycles in found, self.run_.finish(-signal.SIGKILL).summary["deadlocks"]:
            self.assertEqual(len(cycles), 1)
            self.assertCountEqual(cycles[0]["objects"], ["step_lock", "other_lock"])
            self.assertCountEqual(cycles[0]["threads"], ["main", "lock_backwards 1"])

    def test_a_process_that_is_not_profiled(self):
        self.assertIn("not being profiled", self.control("stop", os.getpid(), status=1).stderr)

    @unittest.skipUnless(os.geteuid() == 0, "needs a second user")
    def test_another_user_is_refused(self):
        directory = self.new_directory()
        directory.chmod(0o755)
        self.begin(QPROF, "record", "--")
        refused = self.execute([shutil.copy(QPROF, directory), "stop", self.pid], status=1,
                               directory=directory, user=65534, group=65534, extra_groups=[])
        self.assertIn("own user or root", refused.stderr)
        self.steps(2)
        self.assertEqual(self.end().object("step_lock")["acquisitions"], 2)
