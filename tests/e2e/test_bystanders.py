"""Threads that sleep cost a snapshot no questions, and are still seen when they wake."""

import harness

BYSTANDERS = harness.ROOT / "bench" / "overhead" / "bystanders.c"
RATE_HZ = 100


class Bystanders(harness.Case):
    def test_sleepers_are_not_asked_about(self):
        """To ask about each of them would take 200 reads."""
        for kind in "waiting", "reading":
            with self.subTest(kind):
                run = self.recorded(BYSTANDERS, 202, 500, kind, options=["--rate", str(RATE_HZ)])
                figures = dict(map(str.split, run.stdout.splitlines()))
                snapshots = RATE_HZ * float(figures["elapsed_s"])
                self.assertBetween(float(figures["sampler_reads"]) / snapshots, 1, 60)

    def test_deep_sleepers_are_seen_to_wake(self):
        run = self.recorded("basics/late_risers.c", options=["--rate", str(RATE_HZ)])
        worked_s = float(run.stdout)
        seen_s = sum(row["self_busy_s"] for row in run.summary["functions"]
                     if row["name"] == "work")
        self.assertBetween(seen_s, 0.6 * worked_s, 1.4 * worked_s)
