"""Who started whom, with which arguments, and `qprof-dump --processes`."""

import harness


class Descent(harness.Case):
    def test_threads_know_their_creators(self):
        for run in self.both_ways("family.c", "descends"):
            threads = run.profile["threads"]
            creators = {thread["name"].split()[0]: threads[thread["creator"]]["name"]
                        for thread in threads if thread["creator"] >= 0}
            self.assertEqual({name: creators[name] for name in ("starter", "forker", "forked")},
                             {"starter": "main", "forker": "starter", "forked": "forker"})
            self.assertNotIn("main", creators)

    def test_a_spawned_process(self):
        run = self.recorded("family.c", "descends")
        parent = run.summary.row("processes", parent_pid=None)
        child = run.summary.row("processes", name="true")
        self.assertEqual((parent["command"][1:], parent["threads"]), (["descends"], 3))
        self.assertEqual((child["command"], child["command_cut"], child["parent_pid"]),
                         (["true", "a b", ""], False, parent["pid"]))
        self.assertRegex(run.dump("--processes"),
                         rf"(?m)^ +{child['pid']} +{parent['pid']} .* true 'a b' ''$")
        [thread] = [row for row in run.profile["threads"] if row["tid"] == child["pid"]]
        self.assertGreaterEqual(thread["creator"], 0)
        self.assertEqual(run.profile["threads"][thread["creator"]]["name"], "main")

    def test_short_processes_keep_their_arguments_and_their_order(self):
        run = self.recorded("sh", "-c", "for i in $(seq 30); do /bin/true $i; done; :")
        shell, *others = run.profile["processes"]
        children = [row for row in others if row["name"] == "true"]
        self.assertEqual([(row["command"], row["parent"]) for row in children],
                         [(["/bin/true", str(i + 1)], 0) for i in range(30)])
        moments = [shell["start_ns"], *(row[key] for row in children
                                        for key in ("start_ns", "end_ns")), shell["end_ns"]]
        self.assertEqual(moments, sorted(moments))
        self.assertLess(children[0]["start_ns"], children[0]["end_ns"])
        self.assertEqual(len(run.summarize("--top", "3")["processes"]), 3)

    def test_the_time_of_brief_children_is_counted(self):
        run = self.recorded("sh", "-c", "for i in $(seq 300); do env true; done; sleep 0.1; times")
        minutes_and_seconds = run.stdout.splitlines()[1].replace("m", " ").replace("s", "").split()
        true_s = sum(map(float, minutes_and_seconds[1::2]))
        self.assertBetween(run.profile["processes"][0]["children_ns"] / 1e9,
                           0.8 * true_s - 0.02, true_s + 0.02)

    def test_an_orphan_keeps_its_parent(self):
        run = self.recorded("sh", "-c", "(sleep 0.05 &); sleep 0.5; :")
        orphan = run.summary.row("processes", command=["sleep", "0.05"])
        parent = run.summary.row("processes", pid=orphan["parent_pid"])
        self.assertEqual(parent["parent_pid"], run.profile["processes"][0]["pid"])

    def test_a_title(self):
        parent, child = self.recorded("family.c", "retitles").profile["processes"]
        self.assertEqual(child["command"], ["ttttt:" + parent["command"][0][6:], "retitles"])


class Table(harness.Case):
    def test_busy_time_is_that_of_its_threads(self):
        run = self.recorded("sh", "-c", "seq 2000000 | gzip -9 | wc -c")
        busiest = run.summary["processes"][0]
        self.assertEqual(busiest["command"], ["gzip", "-9"])
        self.assertEqual(busiest["busy_s"],
                         run.summary.row("threads", pid=busiest["pid"])["busy_s"])
        self.assertEqual(run.summarize("--thread", "^wc").names("processes"), ["wc"])
        self.assertEqual(run.summarize("--sort", "name").names("processes"),
                         ["gzip", "seq", "sh", "wc"])

    def test_long_arguments_are_cut(self):
        run = self.recorded("true", "é" * 50000)
        [process] = run.summary["processes"]
        self.assertTrue(process["command_cut"])
        self.assertEqual(process["command"], ["true", "é" * 1021])
        self.assertRegex(run.dump("--processes"), r"(?m) true é+…é+ \.\.\.$")

    def test_arguments_stay_text(self):
        hostile = "\x1b[2J\n</script><img src=x onerror=alert(1)>%s%n"
        run = self.recorded("sh", "-c", '/bin/true "$HOSTILE" "$(printf "\\377")"; :',
                            env={"HOSTILE": hostile})
        self.assertEqual(run.summary.row("processes", name="true")["command"][1:],
                         ["?[2J?" + hostile[5:], "\\xff"])
        text = harness.dump("--processes", run.profile_path, env={"COLUMNS": 200}).stdout
        self.assertIn("?[2J?" + hostile[5:], text)
        self.assertNotIn("<img src=x", run.dump("--format", "html", "-o", "-"))
