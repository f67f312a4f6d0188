"""Counts, names and states of ordinary pthread programs."""

import os
import unittest

import harness


def arcs(profile):
    names = [function["name"] for function in profile["functions"]]
    return {(names[caller] if caller >= 0 else None, names[callee]): calls
            for caller, callee, calls in profile["stages"][0]["arcs"]}


def on_cpu_s(thread):
    return thread["busy_s"] + thread["spin_s"]


class Counts(harness.Case):
    def test_calls_and_arcs_are_exact(self):
        for compiler, flags in (("gcc", []), ("gcc", ["-O0"]), ("clang", [])):
            run = self.linked("basics/calls.c", compiler=compiler, flags=flags)
            self.assertEqual((run.stdout, run.stderr), ("counted\n", ""))
            self.assertEqual(arcs(run.profile), {
                (None, "main"): 1, (None, "caller"): 2, ("caller", "inlined"): 2000,
                ("inlined", "leaf"): 2000, ("caller", "descend"): 2000,
                ("descend", "descend"): 8000, ("descend", "leaf"): 10000})
            self.assertEqual(run.summary.function("leaf")["calls"], 12000)
            self.assertTrue(run.summary["complete"])

    def test_every_form_of_every_wait(self):
        for run in self.both_ways("basics/forms.c"):
            counts = {row["name"]: (row["kind"], row["acquisitions"], row["contended"])
                      for row in run.summary["objects"]}
            self.assertLessEqual({
                "mutex": ("mutex", 4, 2), "rwlock": ("rwlock", 8, 4),
                "spinlock": ("spinlock", 2, 0), "semaphore": ("semaphore", 4, 2),
                "condition": ("condition", 2, 2), "condition_lock": ("mutex", 3, 0),
                "barrier": ("barrier", 20, 10), "once": ("once", 2, 1)}.items(), counts.items())
            for name, timeouts in ("mutex", 2), ("rwlock", 4), ("semaphore", 2), ("condition", 2):
                self.assertBetween(run.summary.object(name)["wait_s"], timeouts * 0.005,
                                   run.summary["wall_s"])
            self.assertEqual(sum(row["acquisitions"] for row in run.summary["objects"]
                                 if row["kind"] == "join"), 4)
            self.assertCountEqual(run.summary.names("threads"), ["main", "time_out 1", "meeter"])

    def test_taking_the_mutex_after_a_signal_is_a_wait_for_the_mutex(self):
        for run in self.both_ways("basics/relock.c"):
            lock = run.summary.object("state_lock")
            self.assertBetween(lock["wait_s"], float(run.stdout), float(run.stdout) + 0.1)
            self.assertEqual(lock["blame"][0]["function"], "linger")
            self.assertEqual(run.summary.object("state_changed")["blame"][0]["function"],
                             "prepare_change")

    def test_the_time_between_tries_is_a_wait_for_the_lock(self):
        for pause in "sleep", "yield":
            for run in self.both_ways("basics/hand_made_waits.c", pause):
                lock = run.summary.object("table_lock")
                self.assertGreater(lock["blocked_s"] + lock["spin_s"] + lock["ready_s"], 0.03)
                self.assertEqual(lock["blame"][0]["function"], "update_table")
        for run in self.both_ways("basics/hand_made_waits.c", "skip"):
            self.assertEqual(run.summary.object("table_lock")["blocked_s"], 0)

    def test_a_barrier_made_of_a_condition_is_no_lock(self):
        for run in self.both_ways("basics/hand_made_waits.c", "meet"):
            self.assertNotIn(("contention", "all_arrived"),
                             [(row["cause"], row["object"]) for row in run.summary["findings"]])
            self.assertEqual(run.summary.object("all_arrived")["blame"][0]["function"],
                             "solve_part")

    def test_a_holder_in_another_process_is_blamed(self):
        for run in self.both_ways("basics/shared_lock.c"):
            self.assertEqual(run.summary.row("objects", kind="mutex")["blame"][0]["function"],
                             "update_ledger")


class Names(harness.Case):
    def test_classes(self):
        for run in self.both_ways("basics/names.c"):
            rows = [(row["name"].split(" (")[0], row["instances"], row["acquisitions"])
                    for row in run.summary["objects"] if row["kind"] == "mutex"]
            self.assertCountEqual(rows, [
                ("mutex in open_accounts", 10, 30), ("mutex in open_journal", 1, 7),
                ("twin", 1, 11), ("twin", 1, 13), ("buckets[].lock", 3000, 6001)])
            hottest = run.summary.object("buckets[].lock")["hottest_instances"]
            self.assertEqual([row["name"] for row in hottest], ["buckets[2017].lock"])

    def test_separate_debug_file(self):
        directory = self.new_directory()
        program = harness.build("basics/calls.c", linked=True)
        self.execute(["objcopy", "--only-keep-debug", program, "calls.debug"], directory=directory)
        self.execute(["objcopy", "--strip-all", "--add-gnu-debuglink=calls.debug", program,
                      "calls"], directory=directory)
        summary = self.linked(directory / "calls").summary
        self.assertEqual(summary.function("descend")["calls"], 10000)
        self.assertTrue(summary.object("tally_lock")["file"].endswith("calls.c"))


class States(harness.Case):
    def assert_adds_up(self, run):
        summary = run.summary
        self.assertAlmostEqual(sum(row["self_normalized_s"] for row in summary["functions"])
                               + summary["none_busy_s"], summary["wall_s"], delta=0.02)
        cpu_s = float(run.stdout)
        self.assertBetween(sum(map(on_cpu_s, summary["threads"])), cpu_s * 0.7 - 0.03,
                           cpu_s * 1.3 + 0.03)

    def test_threads_without_a_cpu_are_ready(self):
        one_cpu = {min(os.sched_getaffinity(0))}
        for run in self.both_ways("basics/states.c", "crowd",
                                  preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)):
            self.assert_adds_up(run)
            self.assertEqual(run.summary["cpus"], 1)
            self.assertLessEqual(run.summary["effective_parallelism"], 1)
            self.assertBetween(run.summary["nominal_parallelism"], 4, 9)

    def test_threads_shorter_than_a_tick_are_busy(self):
        for run in self.both_ways("basics/states.c", "brief"):
            self.assert_adds_up(run)

    def test_spinning_is_not_work(self):
        for run in self.both_ways("basics/states.c", "spin"):
            self.assert_adds_up(run)
            spinner = run.summary.thread("spin 1")
            self.assertGreater(spinner["spin_s"], 0.03)
            self.assertLess(spinner["busy_s"], spinner["spin_s"] / 3)
            self.assertGreater(run.summary.object("fought_over")["nominal_parallelism"], 1.6)

    def test_sleeping_and_reading_are_not_work(self):
        for run in self.both_ways("basics/states.c", "asleep"):
            self.assert_adds_up(run)
            self.assertGreater(run.summary.thread("read_pipe 1")["blocked_s"], 0.2)
            self.assertEqual(run.summary.row("io", function="doze")["reason"], "sleep")
            self.assertRegex(run.summary.row("io", function="read_pipe")["target"], r"^pipe:")

    @unittest.skipUnless(os.geteuid() == 0, "the other tests already run as an ordinary user")
    def test_as_an_ordinary_user(self):
        directory = self.new_directory()
        directory.chmod(0o777)
        self.execute(["cp", "-a", harness.BUILD / "bin", harness.BUILD / "lib",
                      harness.build("basics/states.c"), directory])
        run = self.execute([directory / "bin" / "qprof", "record", "./states", "asleep"],
                           directory=directory, user=65534, group=65534, extra_groups=[])
        self.assert_adds_up(run)
        self.assertEqual(run.profile["warnings"], [])
        self.assertEqual(run.summary.row("io", function="doze")["reason"], "sleep")


@unittest.skipIf(harness.CPUS < 2, "needs two CPUs")
class Placement(harness.Case):
    def test_the_sampler_keeps_to_a_free_core(self):
        run = self.recorded("basics/cpus.c")
        self.assertEqual(int(run.stdout), harness.CPUS)
        cores = {cpu["id"]: cpu["core"] for cpu in run.profile["machine"]["cpus"]}
        allowed = run.profile["machine"]["allowed"]
        if len({cores[cpu] for cpu in allowed}) < 2 or run.profile["machine"]["quota"]:
            self.skipTest("no core can be free")
        self.assertEqual(run.profile["sampler"]["placement"], "free")
        self.assertTrue([cpu for cpu in run.profile["sampler"]["cpus"]
                         if cores[cpu] != cores[allowed[0]]])

    def test_dedicate_takes_a_core_from_the_program(self):
        for run in self.both_ways("basics/cpus.c", env={"QPROF_DEDICATE": 1}):
            if "reserving 0" in run.stderr:
                self.skipTest("needs two cores")
            sampler, allowed = run.profile["sampler"], run.profile["machine"]["allowed"]
            self.assertEqual(sampler["placement"], "dedicated")
            self.assertEqual(int(run.stdout), len(allowed))
            self.assertLess(len(allowed), harness.CPUS)
            self.assertNotIn(sampler["cpus"][0], allowed)

    def test_dedicate_leaves_the_program_half(self):
        run = self.recorded("nproc", options=["--dedicate", "1000"])
        self.assertIn("keeps at least half", run.stderr)
        self.assertGreaterEqual(int(run.stdout), harness.CPUS // 2)
