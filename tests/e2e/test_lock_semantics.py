"""Locks behave as they do without qprof, and the profile shows who really holds them."""

import scenarios
import unharmed
from unharmed import held_in


class Locks(unharmed.Case):
    source = "locks.c"

    def test_recursive(self):
        for run in self.unharmed("recursive"):
            self.assertEqual(run.summary.object("special_lock")["acquisitions"], 3)
            self.assertEqual(held_in(run, "culprit"), {"special_lock"})
            self.assertLessEqual(run.summary.object("special_lock")["held_s"],
                                 run.summary["wall_s"])

    def test_error_checking(self):
        for run in self.unharmed("error_checking"):
            self.assertEqual(run.summary.object("special_lock")["acquisitions"], 1)
            self.assertEqual(held_in(run, "culprit"), {"special_lock"})

    def test_robust(self):
        for run in self.unharmed("robust"):
            self.assertEqual(run.summary.object("special_lock")["acquisitions"], 4)

    def test_priority_inheriting(self):
        for run in self.unharmed("priority_inheriting"):
            self.assertEqual(self.assertWaitedForCulprit(run, "mutex")["acquisitions"], 2)

    def test_process_shared(self):
        for run in self.unharmed("process_shared"):
            self.assertEqual(run.stdout, "40000\n")
            (lock,) = scenarios.objects(run, "mutex")
            self.assertEqual(lock["acquisitions"], 40001)
            self.assertGreater(lock["wait_s"], scenarios.SURELY_WAITED_S)
            self.assertEqual(run.summary["deadlocks"], [])

    def test_released_out_of_order(self):
        for run in self.unharmed("out_of_order"):
            self.assertEqual(held_in(run, "culprit"), {"second_lock"})

    def test_released_by_another_thread(self):
        for run in self.unharmed("released_by_another"):
            self.assertEqual(run.summary.object("first_lock")["acquisitions"], 40)
            self.assertEqual(held_in(run, "culprit"), {"second_lock"})
            self.assertEqual(unharmed.losses(run), {})

    def test_more_held_than_a_thread_can_show(self):
        for run in self.unharmed("many_held"):
            self.assertEqual([row["acquisitions"] for row in scenarios.objects(run, "mutex")],
                             [100])
            self.assertEqual(held_in(run, "culprit"), set())
            self.assertEqual(unharmed.losses(run), {"held": 84})

    def test_memory_reused_for_a_new_lock(self):
        for run in self.unharmed("reused_memory"):
            for kind in "mutex", "rwlock":
                self.assertCountEqual([row["acquisitions"] for row in scenarios.objects(run, kind)],
                                      [300, 500], kind)

    def test_invalid_and_expired_time_outs(self):
        for run in self.unharmed("time_outs"):
            self.assertLessEqual({"0", "22", "110"}, set(run.stdout.split()))
