"""The profile's `holds` agree with what a program measured of itself."""

import statistics

import harness

SOURCE = "waits/holds.c"
FIELDS = "exclusive", "shared", "hottest"


def holds(run, stage=0):
    return {run.profile["objects"][index]["name"]: row
            for index, *row in run.profile["stages"][stage]["holds"]}


class Holds(harness.Case):
    def ratios(self, scenario):
        """Estimated over measured time, by lock and field, where there is any."""
        run, ratios = self.recorded(SOURCE, scenario), {}
        for name, *measured in map(str.split, run.stdout.splitlines()[:-1]):
            for field, time_ns, time_s in zip(FIELDS, holds(run)[name][1:], map(float, measured)):
                if time_s:
                    ratios[name, field] = time_ns / 1e9 / time_s
                else:
                    self.assertEqual(time_ns, 0, (name, field))
        self.assertTrue(ratios)
        print(ratios)
        return ratios

    def check(self, scenario, low=0.75, high=1.4):
        runs = [self.ratios(scenario) for _ in range(3)]
        for key in runs[0]:
            self.assertBetween(statistics.median(ratios[key] for ratios in runs), low, high)

    # A few preempted holds can be most of these two, on a crowded machine.
    def test_short_holds_in_a_rhythm(self):
        self.check("alone", 0.2, 2)

    def test_short_holds_under_contention(self):
        self.check("contended", 0.2, 2)

    def test_readers_and_writers(self):
        self.check("readers")

    def test_the_hottest_of_many(self):
        self.check("shards")

    def test_nested_locks_and_condition_waits(self):
        self.check("nested")

    def test_processes_share_only_what_is_in_shared_memory(self):
        self.check("processes")

    def test_few_holds_are_all_timed_and_many_rarely(self):
        for run in self.both_ways(SOURCE, "stages"):
            self.assertEqual(holds(run, 0)["tally_lock"][0], 7)
            self.assertBetween(holds(run, 1)["tally_lock"][0], 250, 20000)
            self.assertEqual(run.summary.object("tally_lock")["acquisitions"], 2000007)
            self.assertEqual(run.summary.object("tally_lock")["wait_s"], 0)
