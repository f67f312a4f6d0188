"""Shared cache lines and hand-made busy-waits, found from the registers of stack samples."""

import os
import unittest

import harness
import scenarios

FALSE_SHARING, TRUE_SHARING = 0, 1


@unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two CPUs")
class Sharing(harness.Case):
    def count(self, scenario):
        run = self.recorded("waits/busy.c", scenario)
        if run.stdout != "1\n":
            self.skipTest("the machine is too busy for two threads to run side by side")
        return run

    def only_waste(self, run, kind, memory):
        [waste] = run.profile["wastes"]
        self.assertEqual(waste["kind"], kind)
        self.assertEqual({use["memory"] for use in waste["uses"]}, {memory})
        self.assertEqual(len({thread for use in waste["uses"] for thread in use["threads"]}), 2)
        self.assertGreater(run.summary.function("count_often")["waste_s"], 0.1)
        return waste

    def test_fields_are_named(self):
        run = self.count("fields")
        self.only_waste(run, FALSE_SHARING, "static")
        finding = run.summary.row("findings", cause="false_sharing")
        self.assertEqual(finding["function"], "count_often")
        self.assertIn("traffic.sent", finding["title"])
        self.assertIn("traffic.received", finding["title"])
        self.assertIn("count_often;[false_sharing traffic.", run.dump("--format", "folded"))

    def test_on_a_stack(self):
        waste = self.only_waste(self.count("on_stack"), FALSE_SHARING, "stack")
        self.assertEqual({use["offset"] for use in waste["uses"]}, {0, 8})

    def test_one_variable_on_the_heap(self):
        self.only_waste(self.count("one_on_heap"), TRUE_SHARING, "heap")

    def test_lines_of_their_own_are_work(self):
        self.assertEqual(self.count("apart").profile["wastes"], [])


class Spinning(scenarios.Case):
    def check(self, scenario, kind, name):
        for run in self.runs("waits/busy.c", scenario, 0):
            row = self.assertWaitedForCulprit(run, kind)
            self.assertRegex(row["name"], f"^{name}$")
            self.assertIsNone(row["acquisitions"])

    def test_a_flag(self):
        self.check("flag", "poll", "is_done")

    def test_a_lock(self):
        self.check("lock", "spinlock", "is_taken")

    def test_a_lock_with_sleeps_between_tries(self):
        self.check("dozing_lock", "spinlock", "is_taken")

    def test_a_flag_with_sleeps_between_looks(self):
        run = self.recorded("waits/busy.c", "dozing_flag")
        self.assertEqual(self.assertWaitedForCulprit(run, "poll")["name"], "is_done")

    def test_a_flag_behind_a_call(self):
        self.check("flag_by_call", "poll", r"poll in ask_often \(busy\.c:\d+\)")

    def test_brief_waits_behind_a_call(self):
        row = self.assertWaitedForCulprit(self.recorded("waits/busy.c", "brief_waits"), "poll")
        self.assertIn("ask_for_frames", row["name"])

    def test_a_flag_under_a_lock(self):
        self.check("flag_under_lock", "poll", r"poll in ask_under_lock \(busy\.c:\d+\)")

    def test_loops_that_get_on_are_no_waits(self):
        for scenario in "tiny_jobs", "like_jobs", "computing", "stepping", "counting", "sleeping":
            run = self.recorded("waits/busy.c", scenario)
            self.assertEqual(scenarios.objects(run, "poll"), [], scenario)
