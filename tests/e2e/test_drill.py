"""The views by caller, line, stage, CPU and event, on profiles with known answers."""

import collections
import gzip
import json
import os
import random

import harness
import sketch
from sketch import MS, Doing, Sketch, busy, held, ready, sleeping, spawned, waiting

WORKER = "main", spawned("worker"), "work"


def paths(rows):
    """A tree's rows, by the names from its root down."""
    names = []
    for row in rows:
        names.append(row["name"] if row["parent"] is None
                     else f"{names[row['parent']]};{row['name']}")
    return dict(zip(names, rows, strict=True))


def figures(rows, key):
    return {path: round(row[key], 6) for path, row in paths(rows).items() if row[key]}


class Case(harness.Case):
    def save(self, profile):
        path = self.new_directory() / "profile.json"
        path.write_text(json.dumps(profile if isinstance(profile, dict) else profile.document()))
        return path

    def summary(self, profile, *options):
        return harness.summarize(*options, self.save(profile))

    def text(self, profile, *options):
        return harness.dump(*options, self.save(profile)).stdout

    def assertRefused(self, profile, options, status, words):
        self.assertIn(words, harness.dump(*options, self.save(profile), status=status).stderr)


class Trees(Case):
    def test_top_down(self):
        rows = self.summary(sketch.convoy(), "--top-down")["top_down"]
        work = "main;[thread worker];work"
        self.assertEqual(figures(rows, "self"), {
            "main;setup": 0.1, f"{work};[mutex cache_lock];rebuild": 0.2, f"{work};compute": 0.1})
        self.assertEqual(figures(rows, "total")[work], 0.3)
        leaf = paths(rows)[f"{work};[lock wait: cache_lock]"]
        self.assertEqual((leaf["kind"], leaf["wait"], leaf["wait_s"]), ("wait", "lock", 0.2))
        self.assertRegex(self.text(sketch.convoy(), "--top-down"),
                         r"200 ms +- {8}\[lock wait: cache_lock\]")

    def test_bottom_up(self):
        profile = Sketch(cpus=1)
        profile.add(30, {"t": busy("main", "a", "copy")}).add(10, {"t": busy("main", "b", "copy")})
        profile.add(20, {"t": busy("main", "a", held("lock"))})
        profile.add(40, {"t": sleeping("main", "b")})
        rows = self.summary(profile, "--bottom-up")["bottom_up"]
        self.assertEqual(figures(rows, "total"), {
            "copy": 0.04, "copy;a": 0.03, "copy;a;main": 0.03, "copy;b": 0.01, "copy;b;main": 0.01,
            "a": 0.02, "a;main": 0.02})
        below = self.summary(profile, "--top-down")["top_down"]
        self.assertEqual(figures(below, "self")["main;a;[mutex lock];a"], 0.02)
        self.assertEqual(figures(rows, "wait_s")["[sleep];b;main"], 0.04)
        self.assertRegex(self.text(profile, "--bottom-up"), r"40% .* copy\n +30% .*   a ← main\n")

    def test_each_type_of_wait_is_a_leaf(self):
        profile = Sketch(cpus=1)
        profile.kinds = {"full": sketch.CONDITION, "step": sketch.BARRIER}
        profile.roles = dict.fromkeys(["futex_wait", "read", "syscall"], "system")
        waits = {
            "lock": waiting("lock", "main", "futex_wait", state=sketch.SPINNING),
            "condition": waiting("full", "main"), "barrier": waiting("step", "main"),
            "io": Doing(sketch.BLOCKED, sketch.IO, ("main", "read", "syscall")),
            "page_fault": Doing(sketch.BLOCKED, sketch.PAGE_FAULT, ("main",)),
            "preempted": ready("main")}
        for ms, doing in enumerate(waits.values(), 1):
            profile.add(10 * ms, {"t": doing})
        rows = self.summary(profile, "--top-down", "--weight", "wait")["top_down"]
        self.assertEqual({path: (row["wait"], row["self"])
                          for path, row in paths(rows).items() if row["wait"]}, {
            "main;[lock wait: lock]": ("lock", 0.01),
            "main;[condition wait: full]": ("condition", 0.02),
            "main;[barrier wait: step]": ("barrier", 0.03), "main;read;[I/O wait]": ("io", 0.04),
            "main;[page fault]": ("page_fault", 0.05), "main;[preempted]": ("preempted", 0.06)})

    def test_containment(self):
        profile = Sketch(cpus=1)
        for ms, stack in ((10, "main a shared leaf"), (20, "main b shared"), (30, "main b b b"),
                          (40, "main even odd even")):
            profile.add(ms, {"t": busy(*stack.split())})
        rows = paths(self.summary(profile, "--containment")["containment"])
        self.assertEqual(
            {path: (row["self"], row["total"], row["contained"], row["callers"], row["recursive"])
             for path, row in rows.items()}, {
                "main": (0, 0.1, 0.1, 0, False), "main;a": (0, 0.01, 0, 1, False),
                "main;b": (0.03, 0.05, 0.03, 1, True), "main;shared": (0.02, 0.03, 0.03, 2, False),
                "main;shared;leaf": (0.01, 0.01, 0.01, 1, False),
                "main;even": (0.04, 0.04, 0.04, 2, True), "main;even;odd": (0, 0.04, 0, 1, False)})
        self.assertRegex(self.text(profile, "--containment"), r"shared \(2 callers\)\n")

    def test_containment_knows_of_calls_that_no_snapshot_saw(self):
        profile = Sketch(cpus=1).add(10, {"t": busy("main", "a", "f")})
        for caller, callee in (("main", "a"), ("a", "f"), ("main", "b"), ("b", "f")):
            profile.count("arcs", [profile.functions[caller], profile.functions[callee], 1])
        self.assertEqual(set(paths(self.summary(profile, "--containment")["containment"])),
                         {"main", "main;a", "main;b", "main;f"})

    def test_children_add_up_whatever_is_left_out(self):
        profile = sketch.team(threads=6, cpus=4, rounds=5)
        for options in ([], ["--top", "1"], ["--weight", "wait"], ["--weight", "cpu"]):
            rows = self.summary(profile, "--top-down", *options)["top_down"]
            below = collections.Counter()
            for row in rows:
                below[row["parent"]] += row["total"]
            for index, row in enumerate(rows):
                if row["kind"] != "rest":
                    self.assertAlmostEqual(row["total"], row["self"] + below[index], 6)
            if options == ["--top", "1"]:
                self.assertIn("rest", [row["kind"] for row in rows])

    def test_a_chain_of_library_calls_is_one_line(self):
        profile = Sketch(cpus=1).add(10, {"t": busy("main", "run", "invoke", "call", "work")})
        profile.roles = dict.fromkeys(["run", "invoke", "call"], "system")
        self.assertRegex(self.text(profile, "--top-down"), r"s {4}run → … → call\n.*s {6}work\n")

    def test_a_deep_stack_fits_the_page(self):
        profile = Sketch(cpus=1).add(5, {"t": busy(*(f"f{depth}" for depth in range(3000)))})
        text = self.text(profile, "--top-down", "--bottom-up", "--containment")
        self.assertEqual(text.count("f2999"), 3)
        self.assertLessEqual(max(map(len, text.splitlines())), 100)

    def test_every_filter_applies_to_every_view(self):
        document = sketch.convoy().document() | {"triggers": [300 * MS]}
        for options, expected in (
                (["--from", "300ms"], {"compute": 0.1}), (["--stage", "load"], {"setup": 0.1}),
                (["--thread", "two"], {"compute": 0.05}), (["--focus", "setup"], {"setup": 0.1}),
                (["--object", "cache_lock"], {"rebuild": 0.2}),
                (["--ignore", "worker"], {"setup": 0.1}),
                (["--before-trigger", "1", "--extent", "50ms"], {"rebuild": 0.05})):
            summary = self.summary(document, "--all", "--annotate", "main", *options)
            (name, total), = expected.items()
            for tree in ("top_down", "bottom_up", "containment"):
                self.assertEqual({row["name"]: row["self"] for row in summary[tree] if row["self"]},
                                 expected, (tree, options))
            self.assertEqual(summary["modules"][0]["self_normalized_s"], total)
            self.assertEqual(summary["annotations"][0]["total"], total)
            self.assertAlmostEqual(
                sum(cpu["totals_s"]["program"] for cpu in summary["timeline"]["cpus"]),
                summary.function(name)["self_busy_s"])
            self.assertEqual(summary["priorities"][0]["busy_s"],
                             summary.function(name)["self_busy_s"])
            self.assertRegex(self.text(document, "-f", "folded", *options),
                             rf"\A[^\n]*{name} {round(total * 1e9)}\n\Z")


class Tables(Case):
    def test_sort_and_top(self):
        profile = sketch.convoy()
        profile.count("arcs", [-1, profile.functions["compute"], 7])
        for key, first in (("self", "rebuild"), ("total", "main"), ("wait", "work"),
                           ("blame", "rebuild"), ("calls", "compute"), ("name", "compute")):
            summary = self.summary(profile, "--sort", key, "--top", "1")
            self.assertEqual(summary.names("functions"), [first], key)
            self.assertRegex(self.text(profile, "--functions", "--sort", key),
                             rf"function\n[^\n]* {first} \(")
        self.assertEqual(self.summary(profile, "--sort", "wait").names("threads")[0], "two")
        rows = self.summary(profile, "--top-down", "--sort", "name")["top_down"]
        self.assertEqual([row["name"] for row in rows if row["depth"] == 1],
                         ["setup", "[thread worker]"])
        self.assertRegex(self.text(profile, "-f", "folded", "--top", "1"),
                         r"\A[^\n]*rebuild \d+\n\Z")
        self.assertRefused(profile, ["--sort", "size"], 2, "expected self, total")

    def test_modules_and_priorities(self):
        profile = sketch.convoy()
        document = profile.document()
        document["modules"].append({"path": "/lib/libindex.so"})
        document["functions"][profile.functions["rebuild"]]["module"] = 1
        document["threads"][profile.threads["two"]]["nice"] = 10
        document["threads"][profile.threads["main"]]["nice"] = -5
        summary = self.summary(document)
        self.assertEqual({row["name"]: (row["self_normalized_s"], row["total_normalized_s"])
                          for row in summary["modules"]},
                         {"/srv/app": (0.2, 0.4), "/lib/libindex.so": (0.2, 0.2)})
        self.assertEqual([(row["nice"], row["threads"], row["busy_s"], row["blocked_s"])
                          for row in summary["priorities"]],
                         [(-5, 1, 0.1, 0), (0, 1, 0.3, 0), (10, 1, 0.1, 0.2)])
        text = self.text(document, "--modules", "--priorities")
        self.assertRegex(text, r"50% +50% +200 ms .*libindex.so")
        self.assertRegex(text, r"10 +1 +100 ms +0 +0 +200 ms")

    def test_a_call_has_one_arc_with_its_time_and_its_count(self):
        profile = Sketch(cpus=1)
        profile.add(10, {"t": busy("worker", held("mutex in setup"), "crit")})
        profile.add(30, {"t": busy("worker", "qsort", "compare")})
        for callee, calls in (("crit", 5), ("compare", 9)):
            profile.count("arcs", [profile.functions["worker"], profile.functions[callee], calls])
        profile.count("arcs", [-1, profile.functions["worker"], 1])
        arcs = self.summary(profile, "--graph")["call_graph"]
        self.assertEqual({arc["callee"]: (arc["calls"], arc["busy_s"], arc["indirect"])
                          for arc in arcs if arc["caller"] == "worker"}, {
            "crit": (5, 0.01, False), "[mutex in setup]": (None, 0.01, False),
            "qsort": (None, 0.03, False), "compare": (9, 0.03, True)})
        text = self.text(profile, "--graph", "--containment")
        self.assertIn("holding [mutex in setup]", text)
        self.assertNotIn("callers)", text)

    def test_library_frames_with_no_time_are_not_listed(self):
        profile = Sketch(cpus=1).add(10, {"t": sleeping("main", "usleep", "nanosleep")})
        profile.add(10, {"t": busy("main", "qsort", "memcpy")})
        profile.roles = dict.fromkeys(["usleep", "nanosleep", "qsort", "memcpy"], "system")
        text = self.text(profile, "--functions")
        self.assertIn("memcpy", text)
        self.assertNotRegex(text, "sleep|qsort")
        self.assertIn("qsort", self.text(profile, "--functions", "--sort", "total"))


class Phases(Case):
    def test_stages_are_compared(self):
        summary = self.summary(sketch.convoy())
        self.assertEqual([(row["name"], row["wall_s"], row["findings"][0]["cause"])
                          for row in summary["stages"]],
                         [("load", 0.1, "serial"), ("solve", 0.3, "contention")])
        for row in summary["stages"]:
            alone = self.summary(sketch.convoy(), "--stage", row["name"])
            self.assertEqual(row["ledger"], alone["ledger"])
        self.assertAlmostEqual(summary["stages"][0]["findings"][0]["overall_speedup"], 0.4 / 0.35)
        self.assertRegex(self.text(sketch.convoy()), r"load +100 ms +25% +1.00/1.00 +1.14× +setup")

    def test_only_the_longest_of_many_stages_are_analysed(self):
        profile = Sketch()
        for number in range(1, 31):
            profile.add(number, {"t": busy("main")}, stage=f"step {number}")
        stages = self.summary(profile)["stages"]
        self.assertEqual([row["ledger"] is not None for row in stages], [False] * 10 + [True] * 20)

    def test_before_a_trigger(self):
        document = sketch.convoy().document() | {"triggers": [50 * MS, 350 * MS]}
        for options, window in ((["1"], (0, 0.05)), (["2"], (0.15, 0.35)),
                                (["2", "--extent", "70ms"], (0.28, 0.35))):
            summary = self.summary(document, "--before-trigger", *options)
            self.assertEqual((summary["from_s"], summary["to_s"]), window)
        self.assertEqual(summary.function("rebuild")["self_busy_s"], 0.02)
        self.assertEqual(summary["triggers_s"], [0.05, 0.35])
        self.assertIn("1 at 50.0 ms, 2 at 350 ms", self.text(document))
        self.assertIn("before trigger 2 at 350 ms", self.text(document, "--before-trigger", "2"))
        self.assertRefused(document, ["--before-trigger", "3"], 1, "has 2 triggers")
        self.assertRefused(document, ["--before-trigger", "1", "--to", "1"], 2, "not both")
        self.assertRefused(document, ["--extent", "1s"], 2, "needs --before-trigger")

    def test_a_trigger_window_applies_to_the_exports(self):
        path = self.save(sketch.convoy().document() | {"triggers": [350 * MS]})
        for name in ("folded", "trace", "pprof", "dot"):
            before, window, whole = (
                harness.dump("-f", name, *options, path).stdout_bytes for options in
                (["--before-trigger", "1"], ["--from", "150ms", "--to", "350ms"], []))
            self.assertEqual(before, window, name)
            self.assertNotEqual(before, whole, name)

    def test_views_take_one_profile(self):
        for option in ("--stages", "--objects", "--all"):
            self.assertRefused(sketch.convoy(), [option, self.save(sketch.convoy())], 2,
                               f"{option} takes one profile")


def interval(end_ms, *cpus):
    """Each CPU is given as its busy, interrupt, stolen and idle milliseconds."""
    return {"end_ns": end_ms * MS,
            "cpus": [[cpu, *(ms * MS for ms in times)] for cpu, times in enumerate(cpus)]}


def assert_tiles(case, summary):
    for cpu in summary["timeline"]["cpus"]:
        now = summary["from_s"]
        for span in cpu["intervals"]:
            case.assertEqual(span["start_s"], now)
            case.assertGreater(span["end_s"], now)
            case.assertAlmostEqual(sum(span["shares"].values()), 1, 4)
            now = span["end_s"]
        case.assertEqual(now, summary["to_s"])
        case.assertAlmostEqual(sum(cpu["totals_s"].values()), now - summary["from_s"], 5)


class Cpus(Case):
    def test_timeline(self):
        profile = Sketch(cpus=2).add(100, {"a": busy("f")}).add(50, {"a": sleeping("f")})
        profile.add(50, {"b": busy("g")}).add(100, {}, stage=None).add(100, {"a": busy("f")})
        document = profile.document() | {"intervals": [
            interval(100, (80, 20, 0, 0), (30, 0, 10, 60)),
            interval(200, (60, 0, 0, 40), (0, 0, 0, 50)),
            interval(300, (100, 0, 0, 0), (0, 0, 0, 100))]}
        document["machine"]["cpus"] = [{"id": 1, "core": 4, "package": 1, "numa": 2}]
        document["threads"][0] |= {"voluntary_switches": 7, "forced_switches": 3, "migrations": 2}
        summary = self.summary(document, "--cpus")
        first, second = summary["timeline"]["cpus"]
        spans = [[(span["end_s"], span["thread"], span["shares"]) for span in cpu["intervals"]]
                 for cpu in (first, second)]
        self.assertEqual(spans[0], [
            (0.1, "a", {"program": 0.8, "interrupts": 0.2}),
            (0.15, None, {"idle": 0.8, "other_processes": 0.2}), (0.2, "b", {"program": 1}),
            (0.3, None, {"left_out": 1}), (0.4, "a", {"program": 1})])
        self.assertEqual(spans[1], [
            (0.1, None, {"idle": 0.6, "other_processes": 0.3, "stolen": 0.1}),
            (0.2, None, {"idle": 0.5, "unknown": 0.5}), (0.3, None, {"left_out": 1}),
            (0.4, None, {"unknown": 1})])
        self.assertAlmostEqual(first["totals_s"]["program"], 0.23)
        self.assertEqual((second["core"], second["package"], second["numa"]), (4, 1, 2))
        self.assertEqual(summary["timeline"]["thread_resolution_s"], 0.001)
        self.assertEqual([summary.thread("a")[key] for key in
                          ("voluntary_switches", "forced_switches", "migrations")], [7, 3, 2])
        self.assertRegex(self.text(document, "--cpus"), r"0  A{23}\.{11,12}B{11,12}_{23}A{23}\n")

    def test_intervals_tile_any_run(self):
        for seed in range(25):
            dice = random.Random(seed)
            profile = Sketch(cpus=3)
            for _ in range(dice.randint(5, 20)):
                threads = {name: dice.choice([busy, ready, sleeping])("f")
                           for name in dice.sample("abc", dice.randint(0, 3))}
                profile.add(dice.uniform(2, 9), threads, dice.choice(["", "x", "x", None]))
            profile.add(3, {"a": busy("f")}, "x")
            document = profile.document()
            document["run"]["wall_ns"] += dice.choice([0, 54321, -54321])
            document["intervals"] = [
                interval(end, *([dice.randint(0, 30) * dice.randint(0, 1) for _ in range(4)]
                                for _ in range(dice.randint(0, 4))))
                for end in sorted(dice.choices(range(150), k=dice.randint(0, 8)))]
            for options in ([], ["--from", "1.7ms", "--to", "9.9ms"],
                            ["--stage", "x", "--thread", "a"]):
                assert_tiles(self, self.summary(document, "--cpus", *options))

    def hyperthreads(self, cores, kernel=()):
        document = Sketch(cpus=4).add(200, {"a": busy("f"), "b": busy("f")}).document()
        document["machine"]["cpus"] = [{"id": cpu, "core": core, "package": 0}
                                       for cpu, core in enumerate(cores)]
        document["intervals"] = [interval(200, *kernel)]
        return {row["cause"]: row for row in self.summary(document)["findings"]}

    def test_siblings_while_a_core_idles(self):
        finding = self.hyperthreads([0, 0, 1, 1])["binding"]
        self.assertAlmostEqual(finding["predicted_speedup"], 2 / 1.25)
        self.assertIn("CPUs 0 and 1", finding["evidence"])
        self.assertNotIn("binding", self.hyperthreads([0, 1, 0, 1]))
        self.assertNotIn("binding", self.hyperthreads([0, 0, 0, 0]))
        self.assertNotIn("binding", self.hyperthreads([0, 0, 1, 1], [(200, 0, 0, 0)] * 4))

    def test_a_cpu_lost_to_interrupts(self):
        working, stormy, idle = (200, 0, 0, 0), (80, 120, 0, 0), (0, 0, 0, 200)
        finding = self.hyperthreads(range(4), [working, stormy, idle, idle])["no_cpu"]
        self.assertEqual(finding["title"], "CPU 1 is lost to interrupts")
        self.assertAlmostEqual(finding["lost_cpu_s"], 0.12)
        self.assertAlmostEqual(finding["predicted_speedup"], 2 / 1.4)
        self.assertNotIn("no_cpu", self.hyperthreads(range(4), [working, working, stormy, idle]))


class Events(Case):
    def setUp(self):
        profile = sketch.convoy()
        for stage, row in (("load", [0, profile.context(("main", "setup")), 10, 4000]),
                           ("solve", [0, profile.context((*WORKER, "compute")), 30, 300]),
                           ("solve", [1, profile.context((*WORKER, "rebuild")), 2, 11])):
            profile.count("events", row, stage)
        self.document = profile.document() | {
            "events": [{"name": "allocations", "estimated": True}, {"name": "cache:miss"}]}
        for name in ("one", "two"):
            self.document["threads"][profile.threads[name]]["group"] = 0

    def weights(self, *options):
        summary = self.summary(self.document, "--all", *options)
        found = [{row["name"]: row["self"] for row in summary[tree] if row["self"]}
                 for tree in ("top_down", "bottom_up", "containment")]
        lines = self.text(self.document, "-f", "folded", *options).splitlines()
        found.append({name: int(weight) for name, weight in
                      (line.split(";")[-1].split() for line in lines)})
        self.assertEqual(found, [found[0]] * 4)
        return found[0]

    def test_table(self):
        row = self.summary(self.document).row("events", name="allocations")
        self.assertEqual((row["estimated"], row["count"], row["amount"]), (True, 40, 4300))
        self.assertEqual([(site["function"], site["count"]) for site in row["sites"]],
                         [("compute", 30), ("setup", 10)])
        text = self.text(self.document, "--events")
        self.assertIn("40 times, 4,300 bytes; these are estimates", text)
        self.assertIn("2 times, 11 in all; exact", text)

    def test_trees_and_stacks_are_weighed(self):
        for weight, expected in (("allocations", {"setup": 10, "compute": 30}),
                                 ("allocations:bytes", {"setup": 4000, "compute": 300}),
                                 ("cache:miss", {"rebuild": 11}),
                                 ("cache:miss:count", {"rebuild": 2})):
            self.assertEqual(self.weights("--weight", weight), expected)
        self.assertIn("40 allocations (estimated)",
                      self.text(self.document, "--weight", "allocations"))

    def test_filters(self):
        for options in (["--stage", "solve"], ["--focus", "work"], ["--ignore", "setup"],
                        ["--thread", "worker"]):
            self.assertEqual(self.weights("--weight", "allocations", *options), {"compute": 30})
        self.assertEqual(self.weights("--weight", "allocations", "--thread", "main"), {"setup": 10})

    def test_what_cannot_be_split_is_refused(self):
        for options, words in ((["--to", "0.1"], "not by time"),
                               (["--thread", "one"], "whole groups"),
                               (["--object", "cache_lock"], "not by lock")):
            self.assertRefused(self.document, ["--weight", "allocations", *options], 1, words)
            self.assertIsNone(self.summary(self.document, *options)["events"])
        self.assertRefused(self.document, ["--weight", "faults"], 1, "allocations, cache:miss")
        self.assertRefused(self.document, ["--weight", "allocations", "-f", "gmon"], 2, "pprof")

    def test_pprof(self):
        run = harness.dump("-f", "pprof", "--weight", "allocations:bytes", self.save(self.document))
        message = gzip.decompress(run.stdout_bytes)
        # The packed values of a sample: field 2, their length, and 4000 or 300 as a varint.
        for part in (b"allocations:bytes", b"\x12\x02\xa0\x1f", b"\x12\x02\xac\x02"):
            self.assertIn(part, message)
        self.assertNotIn(b"nanoseconds", message)


class Annotate(Case):
    SOURCE = "void work()\n{\n\tloop();\n\tlock(); /* \x1b[2J \xff */\n\tmemcpy();\n}\nint x;\n"

    def setUp(self):
        profile = Sketch(cpus=1)
        places = {"loop": 3, "lock": 4, "copy": 5, "hooked": 0}
        profile.add(10, {"t": busy("main", "loop")}).add(20, {"t": waiting("m", "main", "lock")})
        profile.add(30, {"t": busy("main", "copy", "memcpy")})
        profile.add(40, {"t": busy("main", "hooked", "loop")})
        self.document = profile.document()
        work = profile.functions["loop"]
        self.document["functions"][work] |= {"name": "work", "line": 1}
        for name, line in places.items():
            self.document["locations"][profile.functions[name]] = [work, 0, line, 0, 0]
        self.source = self.new_directory() / "app.c"
        self.source.write_text(self.SOURCE, encoding="latin-1")
        self.document["files"] = [str(self.source)]

    def test_lines(self):
        function, = self.summary(self.document, "--annotate", "work")["annotations"]
        self.assertEqual((function["self"], function["total"]), (0.05, 0.08))
        self.assertEqual([(row["line"], row["self"], row["total"], row["wait_s"],
                           [callee["name"] for callee in row["callees"]])
                          for row in function["lines"]], [
            (None, 0, 0.04, 0, ["work"]), (3, 0.05, 0.05, 0, []),
            (4, 0, 0, 0.02, ["[lock wait: m]"]), (5, 0, 0.03, 0, ["memcpy"])])
        text = self.text(self.document, "--annotate", "work")
        self.assertRegex(text, r"50% +50% +3 {6}loop\(\);\n"
                               r" +20.0 ms +4 {6}lock\(\); /\* \?\[2J \? \*/\n")
        self.assertRegex(text, r"30% +→ memcpy\n +6  }\n\Z")

    def test_moved_and_changed_source(self):
        self.document["files"] = ["/build/src/app.c"]
        self.assertIn("Cannot read /build/src/app.c",
                      self.text(self.document, "--annotate", "work"))
        self.document["run"]["started_unix_s"] = 1000
        text = self.text(self.document, "--annotate", "work", "--source-dir", self.source.parent)
        self.assertIn("loop();", text)
        self.assertIn("app.c is newer than the profile", text)

    def test_a_pipe_is_not_read(self):
        self.source.unlink()
        os.mkfifo(self.source)
        self.document["locations"][1][2] = 2**31 - 1
        self.assertRegex(self.text(self.document, "--annotate", "work"), r"not\s+a\s+regular")

    def test_misuse(self):
        self.assertRefused(self.document, ["--annotate", "play"], 1, "no function named play")
        self.assertRefused(self.document, ["--annotate", "work", "-f", "dot"], 2, "text or json")
        self.assertIn("on no stack",
                      self.text(self.document, "--annotate", "memcpy", "--to", "5ms"))
