"""For the programs that use tests/programs/waits/scenario.h, and for reading exact counters."""

import collections

import harness

# culprit() runs for this much CPU time, and so for at least as long by the clock.
DELAY_S = 0.08
# A waiter may be preempted between saying that it is about to wait and waiting.
SURELY_WAITED_S = DELAY_S / 4

Region = collections.namedtuple(
    "Region", "name executions wall_ns members team_ns work_ns barrier_ns lock_ns task_ns")


def regions(run):
    profile = run.profile
    return [Region(profile["functions"][row[0]]["name"], *row[1:])
            for stage in profile["stages"] for row in stage.get("regions", [])]


def stack(profile, context):
    """The functions of a context, outermost first."""
    names = []
    while context >= 0:
        context, frame_kind, index, _ = profile["contexts"][context]
        if frame_kind == 0:
            names.append(profile["functions"][profile["locations"][index][0]]["name"])
    return names[::-1]


def stacks_through(run, function):
    stacks = (stack(run.profile, activity[1]) for activity in run.profile["activities"])
    return [names[:names.index(function) + 1] for names in stacks if function in names]


def events(run, name, function):
    """(count, amount) of an event, under a function."""
    profile = run.profile
    rows = [row for stage in profile["stages"] for row in stage.get("events", [])
            if profile["events"][row[0]]["name"] == name and function in stack(profile, row[1])]
    return sum(row[2] for row in rows), sum(row[3] for row in rows)


def objects(run, kind):
    return [row for row in run.summary["objects"] if row["kind"] == kind]


class Case(harness.Case):
    def runs(self, source, scenario, result, **options):
        """Yields a linked run and a recorded one, having checked what each printed."""
        for run in self.both_ways(source, scenario, **options):
            self.assertEqual(run.stdout, f"{result}\n")
            yield run

    def assertWaitedForCulprit(self, run, kind):
        """One object of this kind had a long wait, which is not counted twice; returns it."""
        rows = objects(run, kind)
        self.assertTrue(rows, f"no {kind} among {run.summary['objects']}")
        row = max(rows, key=lambda row: self.blamed(row, "culprit"))
        self.assertBetween(row["wait_s"], SURELY_WAITED_S, 2 * run.summary["wall_s"] - DELAY_S)
        self.assertGreater(self.blamed(row, "culprit"), SURELY_WAITED_S / 2, row["blame"])
        return row

    @staticmethod
    def blamed(row, function):
        return sum(blame["wait_s"] for blame in row["blame"] if blame["function"] == function)
