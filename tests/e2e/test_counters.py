"""Counts are exact up to the limits, and what is merged beyond them is reported."""

import harness
import unharmed


class Stages(harness.Case):
    def scenario(self, name):
        return self.recorded("counters.c", name)

    def event_counts(self, run):
        return [row[2] for stage in run.profile["stages"] for row in stage.get("events", [])]

    def test_every_name_has_its_own_count(self):
        run = self.scenario("every_name")
        self.assertEqual(unharmed.tally(run), 2 * sum(range(1024)) + 2048 * 3)
        self.assertLessEqual({f"stage{number}" for number in range(1024)},
                             {stage["name"] for stage in run.profile["stages"]})
        for number in 0, 129, 1023:
            summary = run.summarize("--stage", f"stage{number}")
            self.assertEqual(summary.object("tally_lock")["acquisitions"], 2 * (number + 3))
        self.assertFalse({"counts", "names"} & unharmed.losses(run).keys())

    def test_changes_on_all_threads(self):
        self.assertEqual(unharmed.tally(self.scenario("changes_on_all_threads")), 200000)

    def test_tables_that_grow(self):
        self.assertEqual(self.event_counts(self.scenario("tables_that_grow")), [2] * 200 * 150)

    def test_further_names_are_merged_and_reported(self):
        run = self.scenario("too_many_names")
        self.assertEqual((unharmed.tally(run), sum(self.event_counts(run))), (1034, 1034))
        self.assertEqual(unharmed.losses(run)["names"], 20)
