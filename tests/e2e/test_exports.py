"""Each export is read by the tool that it is for."""

import collections
import json
import math
import re
import unittest
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import browser
import harness
import sketch
from sketch import MS, Sketch, busy, held, waiting

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
SVG = "{http://www.w3.org/2000/svg}"


class Export(harness.Case):
    format = None

    def export(self, drawing, *options):
        directory = self.new_directory()
        harness.dump("--format", self.format, "-o", directory / "out", *options,
                     drawing.write(directory / "profile.json"))
        return directory / "out"


class Folded(Export):
    format = "folded"

    def stacks(self, *options):
        lines = self.export(sketch.convoy(), *options).read_text().splitlines()
        return {line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) / MS for line in lines}

    def test_weights(self):
        holder = "main;[thread worker];work;[mutex cache_lock];rebuild"
        compute = "main;[thread worker];work;compute"
        self.assertEqual(self.stacks(), {"main;setup": 100, holder: 200, compute: 100})
        self.assertEqual(self.stacks("--weight", "cpu")[compute], 200)
        self.assertEqual(self.stacks("--weight", "wait"),
                         {"main;[thread worker];work;[wait cache_lock]": 200})
        self.assertEqual(self.stacks("--weight", "blame"), {holder: 200})

    def test_filters(self):
        for options, total_ms in ((["--from", "50ms", "--to", "120ms"], 70),
                                  (["--thread", "two"], 50), (["--stage", "load"], 100),
                                  (["--focus", "rebuild"], 200), (["--ignore", "setup"], 300)):
            self.assertEqual(sum(self.stacks(*options).values()), total_ms, options)

    @unittest.skipUnless(FLAMEGRAPH.exists(), "flamegraph.pl is not installed")
    def test_flamegraph_reads_every_name_as_one_frame(self):
        run = self.execute(["perl", FLAMEGRAPH, "--countname=ns", self.export(sketch.hostile())])
        titles = [title.text for title in ElementTree.fromstring(run.stdout).iter(SVG + "title")]
        self.assertEqual(run.stderr, "")
        self.assertIn("all (160,000,000 ns, 100%)", titles)
        self.assertIn("[lock 12] (20,000,000 ns, 12.50%)", titles)
        self.assertEqual(len(titles), 2 + 2 * len(sketch.HOSTILE_NAMES))


Slice = collections.namedtuple("Slice", "track name start end")


class Trace(Export):
    """Perfetto's reader is in no package, so these check its rules."""

    format = "trace"

    def read(self, drawing, *options):
        self.events = json.loads(self.export(drawing, *options).read_text())["traceEvents"]
        self.tracks = {(event["pid"], event["tid"]): event["args"]["name"]
                       for event in self.phase("M") if event["name"] == "thread_name"}
        ends = collections.defaultdict(list)
        slices = []
        for event in sorted(self.phase("X"), key=lambda event: event["ts"]):
            track = self.tracks[event["pid"], event["tid"]]
            end = event["ts"] + event["dur"]
            ends[track] = [other for other in ends[track] if other >= event["ts"]]
            self.assertLess(end, min(ends[track], default=math.inf), "slices must nest")
            ends[track].append(end)
            slices.append(Slice(track, event["name"], event["ts"] / 1e3, round(end) / 1e3))
        return slices

    def phase(self, *phases):
        return [event for event in self.events if event["ph"] in phases]

    def test_slices(self):
        slices = self.read(sketch.convoy())
        for expected in (("main", "setup", 0, 100), ("one", "work", 100, 400),
                         ("one", "[mutex cache_lock]", 100, 300), ("two", "compute", 300, 400),
                         ("two", "[wait cache_lock]", 100, 300), ("CPU 1", "two", 300, 400),
                         ("stages", "solve", 100, 400)):
            self.assertIn(expected, slices)
        self.assertEqual([(event["ts"], event["args"]["effective"]) for event in self.phase("C")],
                         [(0, 1), (300_000, 2), (400_000, 0)])

    def test_the_reader_of_chromiums_devtools_finds_the_same_slices(self):
        slices = self.read(sketch.convoy())
        chromium = browser.Chromium()
        self.addCleanup(chromium.close)
        chromium.visit("devtools://devtools/bundled/trace_app.html")
        found = chromium.evaluate("""(async (events) => {
            const { TraceModel } = await import("./models/trace/trace.js");
            const model = TraceModel.Model.createWithAllHandlers();
            await model.parse(events);
            const { Renderer } = model.parsedTrace().data ?? model.parsedTrace();
            return [...Renderer.processes.values()].flatMap(({ threads }) => [...threads.values()])
                .flatMap(({ name, entries }) => entries.map((entry) => [name, entry.name,
                    entry.ts / 1e3, Math.round(entry.ts + entry.dur) / 1e3,
                    Renderer.entryToNode.get(entry)?.parent?.entry.name]));
        })""" + f"({json.dumps(self.events)})")
        self.assertEqual(set(slices) - {Slice(*row[:4]) for row in found}, set())
        self.assertIn(["one", "rebuild", 100, 300, "[mutex cache_lock]"], found)

    def test_an_arrow_leads_from_the_holder_to_the_wait(self):
        self.read(sketch.convoy())
        start, finish = self.phase("s", "f")
        self.assertEqual(start["id"], finish["id"])
        self.assertEqual([self.tracks[end["pid"], end["tid"]] for end in (start, finish)],
                         ["one", "two"])
        self.assertTrue(100_000 < start["ts"] <= finish["ts"] < 300_000)

    def test_deep_stacks_lose_their_callers_before_they_make_it_huge(self):
        drawing = Sketch()
        stacks = [("main", *(f"{side}::{'Visitor' * 20}::level_{depth}" for depth in range(60)),
                   f"{side}_leaf") for side in ("left", "right")]
        for turn in range(4000):
            drawing.add(1, {"a": busy(*stacks[turn % 2])})
        names = collections.Counter(piece.name for piece in self.read(drawing))
        self.assertEqual((names["main"], names["left_leaf"], names["right_leaf"]), (1, 2000, 2000))
        self.assertLess(len(json.dumps(self.events)), 25e6)
        self.assertIn(stacks[0][30], {piece.name for piece in self.read(drawing, "--to", "50ms")})

    def test_a_pause_is_a_gap(self):
        threads = {"main": busy("main")}
        drawing = Sketch().add(5, threads).add(5, threads, stage=None).add(5, threads)
        self.assertEqual([piece[2:] for piece in self.read(drawing) if piece.track == "main"],
                         [(0, 5), (10, 15)])

    def test_filters(self):
        slices = self.read(sketch.convoy(), "--thread", "two", "--from", "250ms")
        self.assertEqual({piece.track for piece in slices}, {"two", "CPU 1", "stages"})
        self.assertEqual(min(piece.start for piece in slices), 250)
        self.assertEqual(self.phase("s", "f"), [])

    def test_names(self):
        names = {piece.name for piece in self.read(sketch.hostile())}
        self.assertLessEqual(set(sketch.HOSTILE_NAMES[:-1]), names)


class Pprof(Export):
    format = "pprof"

    def pprof(self, drawing, *options, filters=()):
        harness.require("go")
        run = self.execute(["go", "tool", "pprof", "-unit=ms", *options,
                            self.export(drawing, *filters)])
        self.assertEqual(run.stderr, "")
        return run.stdout

    def top(self, *options, filters=()):
        """Each name's flat and cumulative milliseconds."""
        text = self.pprof(sketch.convoy(), "-top", *options, filters=filters)
        rows = re.findall(r"^ *(\d+)(?:ms)? +\S+% +\S+% +(\d+)ms +\S+% +(.*)$", text, re.M)
        return {name: (int(flat), int(total)) for flat, total, name in rows}

    def test_every_metric_is_there(self):
        top = self.top()
        self.assertEqual((top["main"], top["compute"], top["[mutex cache_lock]"]),
                         ((0, 400), (100, 100), (0, 200)))
        self.assertEqual(self.top("-sample_index=cpu")["compute"], (200, 200))
        self.assertEqual(self.top("-sample_index=blame")["rebuild"], (200, 200))

    def test_weight_and_filters(self):
        top = self.top("-tagfocus=object=cache_lock", filters=["--weight", "wait", "--to", "150ms"])
        self.assertEqual(top["[wait cache_lock]"], (50, 50))

    def test_lines(self):
        self.assertIn("setup app.c:21", self.top("-lines"))

    def test_names(self):
        text = self.pprof(sketch.hostile(), "-raw")
        for name in sketch.HOSTILE_NAMES[:-1]:
            self.assertIn(f"[wait {name}]", text)


class Gmon(Export):
    format = "gmon"

    def setUp(self):
        harness.require("gprof", "nm")
        self.program = harness.build("gprof_symbols.c", flags=["-O0"])
        self.sketch = sketch.convoy()
        self.sketch.executable = str(self.program)
        for line in self.execute(["nm", "--defined-only", self.program]).stdout.splitlines():
            address, _, name = line.split()
            self.sketch.addresses[name] = int(address, 16)

    def gprof(self, option, path):
        return self.execute(["gprof", "-b", option, self.program, path]).stdout

    def flat(self, path):
        """Each function's seconds and calls."""
        rows = [line.split() for line in self.gprof("-p", path).splitlines()]
        return {row[-1]: (float(row[2]), int(row[3]) if len(row) > 4 else None)
                for row in rows if row and row[0][0].isdigit()}

    def test_times_and_calls_beyond_the_size_of_a_record(self):
        functions = self.sketch.functions
        self.sketch.add(3_600_000, {"main": busy("main", "setup")}, snapshots=10)
        self.sketch.count("arcs", [functions["work"], functions["compute"], 5_000_000_000], "solve")
        self.assertEqual(self.flat(self.export(self.sketch)),
                         {"setup": (3600.1, None), "rebuild": (0.2, None),
                          "compute": (0.1, 5_000_000_000)})

    def test_symbols_that_gprof_drops(self):
        for compiler in ("gcc", "clang"):
            self.program = harness.build("gprof_clones.c", compiler=compiler, flags=["-fopenmp"])
            run = self.recorded(self.program)
            run.dump("--format", "gmon", "-o", run.directory / "gmon.out")
            seconds = {name: row[0] for name, row in self.flat(run.directory / "gmon.out").items()}
            self.assertGreater(seconds.pop("solve"), 0.1)
            self.assertGreater(seconds.pop("main", 0) + seconds.pop("stir", 0), 0.05)
            self.assertLess(sum(seconds.values()), 0.03, seconds)

    def test_a_call_graph_needs_no_counts(self):
        graph = self.gprof("-q", self.export(self.sketch))
        self.assertRegex(graph, r"0/0 +work .*\n\[\d+\].* rebuild")

    def test_a_library_is_charged_to_its_caller(self):
        self.sketch.add(500, {"main": busy("main", "setup", "memset")})
        self.assertEqual(self.flat(self.export(self.sketch))["setup"], (0.6, None))

    def test_filters(self):
        self.assertEqual(self.flat(self.export(self.sketch, "--stage", "load")),
                         {"setup": (0.1, None)})
        self.assertEqual(self.flat(self.export(self.sketch, "--stage", "load", "--weight", "wait")),
                         {})


class PerStage(harness.Case):
    def test_each_stage_gets_a_file_with_a_safe_name(self):
        drawing = sketch.convoy().add(5, {"main": busy("main", "save")}, stage="../write out")
        directory = self.new_directory()
        run = harness.dump("--format", "folded", "--per-stage", "-o", directory / "stacks.txt",
                           drawing.write(directory / "profile.json"))
        names = ["stacks.1-load.txt", "stacks.2-solve.txt", "stacks.3-___write_out.txt"]
        self.assertEqual(run.stdout.split(), [str(directory / name) for name in names])
        self.assertEqual((directory / names[0]).read_text(), "main;setup 100000000\n")


class Dot(Export):
    format = "dot"

    def graph(self, drawing, *options):
        """The lines of each node's label, as drawn, and the edges between first lines."""
        harness.require("dot")
        run = self.execute(["dot", "-Tjson", self.export(drawing, *options)])
        self.assertEqual(run.stderr, "")
        graph = json.loads(run.stdout)
        labels = [[step["text"] for step in node["_ldraw_"] if step["op"] == "T"]
                  for node in graph["objects"]]
        return ({lines[0]: lines[1:] for lines in labels},
                {(labels[edge["tail"]][0], labels[edge["head"]][0]): edge.get("style", "solid")
                 for edge in graph["edges"]})

    def test_graph(self):
        nodes, edges = self.graph(sketch.convoy())
        self.assertEqual(nodes["rebuild"], ["self 200 ms (50.0%)", "total 200 ms (50.0%)"])
        self.assertEqual(nodes["[mutex cache_lock]"], ["total 200 ms (50.0%)"])
        self.assertEqual(edges["work", "[mutex cache_lock]"], "solid")
        self.assertNotIn("setup", self.graph(sketch.convoy(), "--stage", "solve")[0])

    def test_recursion_counts_once_and_small_nodes_are_bridged(self):
        drawing = Sketch()
        for index in range(400):
            drawing.add(1, {"main": busy("main", f"step{index}", "sort", "sort", "sort")})
        nodes, edges = self.graph(drawing)
        self.assertEqual(nodes["sort"][-1], "total 400 ms (100.0%)")
        self.assertEqual(edges, {("main", "sort"): "dashed", ("sort", "sort"): "solid"})

    def test_a_wait_is_a_leaf(self):
        drawing = Sketch().add(9, {"a": busy("main", held("lock")),
                                   "b": waiting("lock", "main", on="a")})
        self.assertEqual(self.graph(drawing, "--weight", "wait")[1],
                         {("main", "[wait lock]"): "solid"})

    def test_names(self):
        self.assertLessEqual(set(sketch.HOSTILE_NAMES[:-1]), set(self.graph(sketch.hostile())[0]))
