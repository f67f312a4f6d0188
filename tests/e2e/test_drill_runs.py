"""The drill-down views on real runs, and the commands of the guide."""

import os

import harness
import sketch
from test_drill import assert_tiles, paths


class RealRuns(harness.Case):
    SOURCE = "drill.c"

    def line_of(self, marker):
        lines = (harness.PROGRAMS / self.SOURCE).read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if marker in line)

    @staticmethod
    def time_on_cpus_s(profile):
        running, total_ns = {}, 0
        for duration_ns, _, *changes in profile["snapshots"]:
            for thread, activity, cpu, _ in zip(*[iter(changes)] * 4):
                running[thread] = (activity >= 0 and cpu >= 0 and
                                   profile["activities"][activity][0] <= sketch.SPINNING)
            total_ns += duration_ns * sum(running.values())
        return total_ns / 1e9

    def test_views(self):
        for run in self.both_ways(self.SOURCE, env={"QPROF_EVENTS": 1}):
            summary = run.summarize("--all", "--annotate", "prepare")
            self.check_callers(summary)
            self.check_lines(summary)
            self.check_phases(run, summary)
            self.check_events(run, summary)
            assert_tiles(self, summary)
            ran_s = sum(span["end_s"] - span["start_s"] for cpu in summary["timeline"]["cpus"]
                        for span in cpu["intervals"] if span["thread"])
            self.assertAlmostEqual(ran_s, self.time_on_cpus_s(run.profile), delta=0.001)
            self.assertEqual(summary.thread("main")["nice"], min(19, os.nice(0) + 1))
            self.assertIn("libc.so", " ".join(summary.names("modules")))

    def check_callers(self, summary):
        shared = summary.row("containment", name="burn")
        self.assertEqual(summary["containment"][shared["parent"]]["name"], "main")
        self.assertGreaterEqual(shared["callers"], 2)
        waits = {path.split(";")[-2]: row["wait"]
                 for path, row in paths(summary["top_down"]).items() if row["wait"] == "lock"}
        self.assertIn("queue_up", waits)

    def check_lines(self, summary):
        function, = summary["annotations"]
        lines = {row["line"]: row for row in function["lines"]}
        self.assertGreater(lines[self.line_of("own loop")]["self"], function["total"] / 10)
        library = lines[self.line_of("library call")]
        self.assertGreater(library["total"] - library["self"], function["total"] / 10)
        self.assertIn("library call", library["text"])

    def check_phases(self, run, summary):
        self.assertEqual([name for name in summary.names("stages") if name], ["prepare", "serve"])
        late = run.summarize("--before-trigger", "1", "--extent", "30ms")
        self.assertAlmostEqual(late["wall_s"], 0.03)
        self.assertIn("dawdle", late.names("functions"))
        self.assertNotIn("prepare", late.names("functions"))

    def check_events(self, run, summary):
        self.assertEqual(run.dump("-f", "folded", "--weight", "requests", "--thread", "queuer")
                         .split(";")[-1], "queue_up 7\n")
        faults = summary.row("events", name="page_faults")
        self.assertTrue(faults["estimated"])
        tree = run.summarize("--containment", "--weight", "page_faults")
        self.assertBetween(tree.row("containment", name="touch_pages")["total"],
                           int(run.stdout) / 3, int(run.stdout) * 1.5)


class Guide(harness.Case):
    def test_its_commands_work(self):
        run = self.recorded(harness.build(harness.ROOT / "bench" / "guide.c"), "2")
        guide = (harness.ROOT / "docs" / "guide.md").read_text()
        commands = {line for line in guide.splitlines() if line.startswith("$ qprof-dump")}
        output = "".join(run.dump(*command.split()[2:]) for command in commands)
        for part in ("[mutex stats_lock]", "→ median", "make_line", "Timeline", "Stages"):
            self.assertIn(part, output)
