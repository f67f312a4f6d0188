"""A profile of each released format version opens whole, and scripts find the keys they know."""

import json

import harness

PROFILES = harness.ROOT / "tests" / "profiles"
KEYS = {
    "threads": "name busy_s spin_s blocked_s ready_s",
    "functions": "name calls self_normalized_s total_normalized_s self_busy_s spin_s blocked_s "
                 "effective_parallelism nominal_parallelism",
    "objects": "name kind instances acquisitions contended wait_s spin_s blocked_s ready_s held_s "
               "normalized_s mean_waiters effective_parallelism nominal_parallelism blame",
    "findings": "cause object function lost_cpu_s predicted_speedup",
    "warnings": "code message",
}


class Released(harness.Case):
    def test_the_version_that_is_written_has_a_profile_here(self):
        version = self.recorded("true").profile["version"]
        kept = json.loads((PROFILES / f"version-{version}.json").read_bytes())
        self.assertEqual(kept["version"], version)

    def test_every_version_in_every_format(self):
        output = self.new_directory() / "output"
        for path in PROFILES.glob("version-*.json"):
            for name in "text", "json", "html", "folded", "trace", "pprof", "gmon", "dot":
                harness.dump("--format", name, "-o", output, path)
                self.assertGreater(output.stat().st_size, 100, name)

    def test_version_1(self):
        path = PROFILES / "version-1.json"
        summary = harness.summarize(path)
        self.assertAlmostEqual(summary["wall_s"], 0.223443596, places=6)
        self.assertEqual((summary["cpus"], summary["complete"]), (2, True))
        self.assertEqual(summary["deadlocks"], [])
        self.assertEqual(len(summary["threads"]), 5)
        self.assertEqual(summary.function("post_entry")["calls"], 100)
        lock = summary.object("ledger_lock")
        self.assertEqual((lock["acquisitions"], lock["contended"], lock["line"]), (100, 23, 6))
        self.assertEqual(lock["blame"][0]["function"], "post_entry")
        self.assertEqual(summary.row("regions", line=19)["executions"], 1)
        self.assertEqual(summary.names("stages")[1:], ["post", "audit"])
        self.assertIn("post_entry 200", harness.dump("-f", "folded", "--weight", "entries",
                                                     path).stdout)
        window = harness.summarize("--before-trigger", "1", "--extent", "50ms", path)
        self.assertIn("clerk", window.names("functions"))
        process = summary.row("processes", command=["./sample"], threads=4)
        self.assertEqual(process["end_s"], max(row["end_s"] for row in summary["threads"]
                                               if row["pid"] == process["pid"]))
        self.assertTrue(summary.row("processes", command=["sample"], threads=1)["command_cut"])
        ledger = summary["ledger"]
        self.assertAlmostEqual(ledger["busy_s"] + sum(ledger["lost_s"].values()),
                               ledger["capacity_s"], places=5)
        for table, keys in KEYS.items():
            self.assertLessEqual(set(keys.split()), summary[table][0].keys())

    def test_version_2(self):
        summary = harness.summarize(PROFILES / "version-2.json")
        parent, child = sorted(summary["processes"], key=lambda row: row["start_s"])
        self.assertEqual((parent["command"], parent["threads"], child["parent_pid"]),
                         (["./sample", "--fast", "two words"], 2, parent["pid"]))
        self.assertLess(child["end_s"], parent["end_s"])
        self.assertEqual({"child", "io"} - {row["reason"] for row in summary["io"]}, set())
