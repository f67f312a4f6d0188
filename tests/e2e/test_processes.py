"""One launch gives one profile, however its processes start, change and end."""

import ctypes
import json
import os
import shutil

import harness
import scenarios
import unharmed
from unharmed import tally

PR_SET_CHILD_SUBREAPER = 36


class Case(unharmed.Case):
    source = "processes.c"

    def check(self, scenario, count, **options):
        """The profile is final when the command ends, and is the only file."""
        runs = []
        for run in self.unharmed(scenario, **options):
            self.assertEqual(json.loads(run.profile_path.read_bytes())["run"]["end"], "exit")
            self.assertEqual(os.listdir(run.directory), ["profile.json"])
            self.assertEqual(tally(run), count)
            runs.append(run)
        return runs


class Children(Case):
    def test_fork(self):
        for run in self.check("forks", 32):
            self.assertEqual(len(run.profile["processes"]), 4)
            self.assertWorked(run, "forks")

    def test_fork_while_another_thread_is_in_the_loader(self):
        self.check("fork_beside_the_loader", 3)

    def test_fork_and_exec_from_several_threads(self):
        self.check("forks_and_execs", 8000)

    def test_vfork(self):
        for run in self.check("vforks", 101):
            self.assertWorked(run)

    def test_posix_spawn_and_system(self):
        self.check("spawns", 301)

    def test_exec(self):
        self.check("becomes_helper", 101)

    def test_exec_of_a_program_without_qprof(self):
        for run in self.unharmed("becomes_unprofiled"):
            self.assertEqual(tally(run), 7)

    def test_wrapper_script(self):
        script = self.new_directory() / "wrapper"
        script.write_text('#!/bin/sh\n"$@" | cat\n(cd / && "$@")\nexec "$@"\n')
        script.chmod(0o755)
        for way in "plain", "linked":
            run = self.recorded(script, *self.command(way, "plain"))
            self.assertEqual((run.stdout, tally(run)), ("0\n0\n0\n", 21))

    def test_a_daemon_outlives_its_launcher(self):
        for scenario in "daemonizes", "spawns_a_daemon":
            for way in unharmed.WAYS:
                run = self.begin(self.command(way, scenario)).finish()
                sampler = unharmed.sampler_of(run.program)
                self.let_go(run)
                harness.wait_until(lambda: not unharmed.is_alive(sampler), "the sampler to end")
                self.assertEqual(tally(run), 11)
                self.assertTrue(run.summary["complete"])

    def test_a_launch_that_is_over(self):
        stale = f"qprof-{'0' * 16}:{'0' * 16}:2:3"
        run = self.execute(self.command("linked", "plain"), env={"QPROF_SESSION": stale})
        self.assertEqual(run.stdout, "0\n")
        self.assertRegex(run.stderr, "^qprof: not profiling: .*QPROF_SESSION.*\n$")


class Endings(Case):
    def test_underscore_exit(self):
        for run in self.check("underscore_exit", 7, status=5):
            self.assertEqual(run.profile["run"]["status"], 5)

    def test_quick_exit(self):
        self.check("quickly_exits", 7, status=5)

    def test_exit_by_system_call(self):
        for run in self.unharmed("exits_by_system_call", status=5):
            self.assertEqual(tally(run), 7)

    def test_exit_while_threads_come_and_go(self):
        for run in self.unharmed("exits_among_threads"):
            self.assertTrue(run.summary["complete"])
            self.assertGreater(tally(run), 0)


class Surroundings(Case):
    def test_closing_all_descriptors(self):
        for run in self.unharmed("closes_everything"):
            self.assertEqual((run.directory / "own").read_text(), "x" * 16)
            self.assertEqual(tally(run), 107)

    def test_started_without_standard_streams(self):
        self.check("plain", 7, prefix=["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"])

    def test_no_descriptor_to_spare(self):
        for run in self.unharmed("runs_out_of_descriptors"):
            self.assertEqual(tally(run), 7)
            self.assertTrue(run.summary["complete"])
            self.assertEqual(unharmed.losses(run), {"children": 1})

    def test_output_to_the_first_free_descriptor(self):
        for run in self.unharmed("plain", env={"QPROF_OUTPUT": "/dev/fd/3"},
                                 prefix=["sh", "-c", '"$@" 3>&1 >/dev/null | cat >profile.json',
                                         "sh"]):
            self.assertEqual(tally(run), 7)

    def test_chdir(self):
        self.check("changes_directory", 7)

    @unharmed.needs_root
    def test_chroot_and_dropping_privileges(self):
        for run in self.check("drops_privileges", 14):
            self.assertWorked(run)

    def test_a_new_user_namespace_needs_a_single_thread(self):
        self.check("unshares", 7)

    def test_becoming_a_subreaper(self):
        for run in self.check("subreaper", 7):
            self.assertEqual(run.stdout, "2\n")

    def test_started_as_a_subreaper(self):
        self.check("subreaper", 7,
                   preexec_fn=lambda: ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))

    def test_as_pid_1(self):
        prefix = unharmed.unshare("--pid", "--kill-child", "--mount-proc")
        for run in self.check("subreaper", 7, prefix=prefix):
            self.assertWorked(run)
            self.assertEqual(run.profile["warnings"], [])
        self.check("becomes_helper", 101, prefix=prefix)

    def test_as_pid_1_under_the_proc_of_another_namespace(self):
        for run in self.check("subreaper", 7, prefix=unharmed.unshare("--pid", "--kill-child")):
            self.assertWorked(run)
            self.assertIn("no_proc", run.summary.warning_codes)

    def test_a_child_in_its_own_pid_namespace(self):
        run = self.recorded(*unharmed.unshare("--pid", "--kill-child"),
                            *self.command("plain", "reaps"))
        self.assertEqual((run.stdout, tally(run)), ("2\n", 7))
        self.assertWorked(run)
        self.assertGreater(run.summary["ledger"]["busy_s"], scenarios.DELAY_S / 2)

    @unharmed.needs_root
    def test_a_set_user_id_program_is_not_profiled(self):
        for way in unharmed.WAYS:
            directory = self.new_directory()
            if os.statvfs(directory).f_flag & os.ST_NOSUID:
                self.skipTest("set-user-ID bits are ignored here")
            *launcher, program, scenario = self.command(way, "plain")
            copy = shutil.copy(program, directory)
            os.chown(copy, 0, unharmed.NOBODY)
            os.chmod(copy, 0o2755)
            run = self.execute([*launcher, copy, scenario], directory=directory)
            self.assertEqual(run.stdout, "0\n")
            if way == "linked":
                self.assertFalse(run.profile_path.exists())
            else:
                self.assertIn("set-user-ID", run.stderr)
                self.assertEqual(run.summary["objects"], [])
                self.assertIn("not_loaded", run.summary.warning_codes)
