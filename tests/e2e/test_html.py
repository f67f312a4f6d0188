"""The HTML report, used in Chromium and Firefox as a reader would use it."""

import json

import browser
import harness
import page_checks
import sketch
from sketch import Sketch, busy, held, waiting

GUTTER = 120


def labelled(cells):
    """Drops the places from names."""
    return {name.split(" (app.c")[0]: cell for name, cell in cells}


class Reading:
    """What each browser is put through."""

    @classmethod
    def setUpClass(cls):
        cls.browser = cls.kind()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        self.assertEqual(self.browser.errors, [])

    def open(self, drawing, *options, **settings):
        self.profile = drawing.write(self.new_directory() / "profile.json")
        self.path = self.profile.with_name("report.html")
        harness.dump("--format", "html", "-o", self.path, *options, self.profile)
        self.browser.open(self.path, **settings)

    def text(self, selector):
        return "\n".join(self.browser.texts(selector))

    def column(self, table, title):
        """Each row's name, in order, and its cell."""
        index = self.browser.texts(f"#{table} th").index(title)
        return labelled(zip(self.browser.texts(f"#{table} td:first-child"),
                            self.browser.texts(f"#{table} td:nth-child({index + 1})")))

    def point(self, canvas, across, down=0.5):
        box = self.browser.box(canvas)
        return (box["x"] + GUTTER + across * (box["width"] - GUTTER),
                box["y"] + down * box["height"])

    def color(self, canvas, across, down):
        """The name of the style's variable that has this pixel's colour."""
        return self.browser.evaluate(f"""(() => {{
            const canvas = document.querySelector("{canvas}");
            const x = {GUTTER} + {across} * (canvas.width - {GUTTER}), y = {down} * canvas.height;
            const {{ data }} = canvas.getContext("2d").getImageData(x, y, 1, 1);
            const hex = [0, 1, 2].map((at) => data[at].toString(16).padStart(2, "0")).join("");
            return ["busy", "wasting", "waiting", "track"].find((name) =>
                getComputedStyle(canvas).getPropertyValue(`--${{name}}`).includes(hex));
        }})()""")

    def hover(self, across, down):
        self.browser.move(self.point("#thread-lanes", across, down))
        return "\n".join(self.browser.texts("#tooltip > div"))

    def frames(self):
        """The flame graph's labels, with their shares of its width."""
        return dict(self.browser.evaluate(
            "[...document.querySelectorAll('#flame button')]"
            ".map((frame) => [frame.ariaLabel, parseFloat(frame.style.width)])"))

    def test_opens_with_the_findings_and_the_ledger(self):
        self.open(sketch.convoy())
        findings = harness.summarize(self.profile)["findings"]
        self.assertEqual(self.browser.texts("#findings div:not(.gain) > strong"),
                         [finding["title"] for finding in findings])
        self.assertEqual(findings[0]["object"], "cache_lock")
        self.assertRegex(self.text("#ledger > div > *"),
                         r"busy.*\s+62%\s500 ms\scontention.*\s+25%")
        self.assertIn(findings[0]["range"], self.text("#findings .gain"))

    def test_hovering_over_a_wait_names_the_object_and_the_cause(self):
        self.open(sketch.convoy())
        self.browser.move(self.point("#thread-lanes", 0.5, 0.8))
        self.assertIn("two: waiting for mutex cache_lock", self.text("#tooltip"))
        self.assertIn("Held by one (tid 101), busy in rebuild (app.c:41)", self.text("#tooltip"))

    def test_dragging_filters_the_rest(self):
        self.open(sketch.convoy())
        self.browser.drag(self.point("#chart", 0.8), self.point("#chart", 0.95))
        self.assertEqual(self.frames()["compute"], 100)
        self.assertNotIn("setup", self.column("functions", "self"))
        self.assertEqual(self.browser.texts("#objects"), [])
        self.assertEqual(self.color("#thread-lanes", 0.5, 0.8), "busy")
        self.browser.click("#reset")
        self.assertEqual(self.frames()["compute"], 25)

    def test_a_typed_range_and_a_clicked_thread_give_exact_figures(self):
        self.open(sketch.convoy())
        self.browser.type("#from", "0.25")
        self.assertEqual(self.column("functions", "self")["rebuild"], "33% 50.0 ms")
        self.browser.drag(*[self.point("#thread-lanes", 0.5, 0.8)] * 2)
        self.assertEqual(self.text("#chosen"), "× two 102")
        self.assertEqual(self.column("functions", "self")["compute"], "33% 50.0 ms")
        self.assertEqual(self.column("objects", "waited"), {"cache_lock": "50.0 ms"})
        self.assertEqual(self.column("objects", "blamed on"), {"cache_lock": "100% rebuild"})

    def test_the_page_and_qprof_dump_agree_on_a_selection(self):
        drawing = sketch.team(threads=6, cpus=4, rounds=4)
        drawing.add(7, {"worker-0": busy("main", "sort", "merge", "sort")})
        columns = [("functions", title)
                   for title in ("self", "total", "busy", "waiting", "blamed", "eff/nom")]
        columns += [("objects", "waited"), ("objects", "held")]

        def read():
            busy_names = {name for name, cell in self.column("functions", "total").items()
                          if cell != "0% 0"}
            return [{name: cell for name, cell in self.column(*column).items()
                     if name in busy_names or column[0] == "objects"} for column in columns]

        self.open(drawing, "--from", "30ms")
        expected = read()
        self.open(drawing)
        self.browser.type("#from", "0.03")
        self.assertEqual(read(), expected)
        self.assertRegex(expected[1]["sort"], " 7.00 ms")

    def test_flame_graph(self):
        self.open(sketch.convoy())
        self.browser.click("#flame button", "work")
        self.assertNotIn("setup", self.frames())
        self.assertAlmostEqual(self.frames()["compute"], 100 / 3, 2)
        self.browser.click("#flame button", "all")
        self.browser.type("#search", "CACHE")
        self.assertEqual(self.text("#matches"), "200 ms, 50%")
        self.assertEqual(self.browser.texts("#flame .match"), ["[mutex cache_lock]"])
        for weight, name, width in (("CPU", "compute", 40), ("Waiting", "[wait cache_lock]", 100),
                                    ("Blame", "rebuild", 100)):
            self.browser.click("#weights button", weight)
            self.assertEqual(self.frames()[name], width)

    def test_a_finding_leads_to_its_stacks(self):
        self.open(sketch.convoy())
        self.browser.type("#to", "0.05")
        self.browser.click("#findings .link")
        self.assertEqual(self.browser.texts("#flame .marked"), ["[mutex cache_lock]", "rebuild"])
        self.assertIn("holding", self.text("#flame-legend"))
        self.browser.click("#findings .link", "Show who waits")
        self.assertEqual(self.browser.texts("#flame .marked"), ["[wait cache_lock]"])

    def test_a_function_that_calls_itself_is_one_frame(self):
        self.open(Sketch().add(60, {"a": busy("main", "sort", "sort", "sort", "less")}))
        self.assertEqual(self.browser.texts("#flame button")[1:], ["main", "sort", "less"])

    def test_a_crowd_of_ready_threads_does_not_flatten_the_chart(self):
        crowd = dict.fromkeys(map(str, range(100)), sketch.ready("main"))
        self.open(Sketch().add(5, crowd).add(95, dict.fromkeys("01", busy("main"))))
        self.assertIn("100", self.text("#chart-note"))
        self.assertEqual(self.color("#chart", 0.5, 0.72), "busy")

    def test_tables_sort(self):
        self.open(sketch.convoy())
        for title, first in (("total", "main"), ("function", "compute"), ("function", "work")):
            self.browser.click("#functions th button", title)
            self.assertEqual(next(iter(self.column("functions", "self"))), first)

    def test_distributions(self):
        drawing = sketch.team(threads=2, cpus=2, rounds=2)
        region = drawing.functions["solve: omp parallel (app.c:40)"]
        drawing.count("regions", [region, 3, 5000, 6, 10000, 7000, 2000, 1000, 0], "solve")
        self.open(drawing)
        self.assertEqual(list(self.column("regions", "imbalance").values()), ["20% 2.00 µs"])
        self.browser.click("#objects .histogram")
        self.assertRegex(self.text("#tooltip"), r"^under 1.05 ms: \d+ waits$")

    def test_options_filter_the_page_and_it_says_so(self):
        self.open(sketch.convoy(), "--stage", "solve", "--thread", "two", "--weight", "wait")
        self.assertIn("--stage solve --thread two", self.text("#alerts"))
        self.assertEqual(list(self.column("threads", "busy")), ["two"])
        self.assertIn("[wait cache_lock]", self.frames())

    def test_the_window_before_a_trigger_is_named(self):
        drawing = sketch.convoy()
        document = drawing.document() | {"triggers": [300 * sketch.MS]}
        drawing.document = lambda: document
        self.open(drawing, "--before-trigger", "1", "--extent", "100ms")
        self.assertIn("--before-trigger 1 --extent 0.1s", self.text("#alerts"))
        self.assertEqual(self.frames()["rebuild"], 100)

    def test_names_stay_text(self):
        self.open(sketch.hostile())
        names = set(sketch.HOSTILE_NAMES[:-1])
        for lane in range(8):
            self.browser.move(self.point("#thread-lanes", 0.07 + lane / 8, 1.5 / 9))
        self.browser.type("#from", "0.001")
        for table, title in (("functions", "self"), ("objects", "waited"), ("threads", "busy")):
            self.assertLessEqual(names, set(self.column(table, title)))
        self.assertLessEqual(names, set(self.frames()))
        self.assertTrue(self.browser.evaluate("document.title").startswith("</script>"))
        self.assertEqual(self.browser.evaluate("document.scripts.length + document.images.length"),
                         2)

    def test_a_deadlock_comes_first(self):
        drawing = Sketch(end="signal").add(50, {
            "a": waiting("right", "main", held("left"), on="b"),
            "b": waiting("left", "main", held("right"), on="a")})
        drawing.stuck_ns = 0
        self.open(drawing)
        self.assertRegex(self.text(".alert:first-child"),
                         r"^Deadlock.*a .tid 100. has waited .* for right, which b .tid 101. holds")
        self.assertIn("This is a deadlock", self.hover(0.5, 0.2))

    def test_an_empty_profile(self):
        self.open(Sketch())
        self.assertNotRegex(self.browser.evaluate("document.body.innerText"), "NaN|undefined|null")
        self.assertNotEqual(self.text("#alerts"), "")

    def test_a_row_leads_to_its_own_frames_and_total(self):
        drawing = Sketch().add(60, {"a": busy("main", "write_all", "rewrite"),
                                    "b": sketch.sleeping("main", "nap")})
        drawing.add(20, {"a": busy("main", "write"), "b": waiting("worker", "main", on="a")})
        drawing.kinds["worker"] = sketch.JOIN
        self.open(drawing)
        for table, name, mark, weight, total in (
                ("functions", "write (", "write", "Normalized time", "20.0 ms"),
                ("functions", "nap", "nap", "Waiting", "60.0 ms"),
                ("objects", "worker", "[wait worker]", "Thread time", "20.0 ms"),
                ("io", "nap", "[sleep]", "Waiting", "60.0 ms")):
            self.browser.click(f"#{table} td.name button", name)
            self.assertEqual([self.text(part) for part in (
                "#flame .marked", "#weights [aria-pressed=true]", "#lead .total")],
                [mark, weight, total])
            self.assertIn(f"all: {total}", self.frames())

    def test_a_slow_stage_leads_to_itself_and_not_its_victims(self):
        drawing = Sketch(cpus=4)
        drawing.kinds["queue"] = sketch.CONDITION
        idle = {name: waiting("queue", sketch.spawned("sink"), "drain", on="source")
                for name in "ab"}
        for _ in range(20):
            drawing.add(9, {"source": busy("main", "parse"), **idle})
            drawing.add(1, {"source": busy("main", "parse"),
                            **dict.fromkeys("ab", busy(sketch.spawned("sink"), "drain"))})
        self.open(drawing)
        self.browser.click("#findings .link")
        self.assertIn("parse", self.frames())
        self.assertNotIn("drain", self.frames())

    def test_a_selected_thread_has_its_own_functions_and_the_waiting_that_it_caused(self):
        self.open(sketch.convoy())
        self.browser.click("#threads td.name button", "one")
        self.assertEqual(self.column("functions", "blamed"),
                         {"rebuild": "200 ms", "compute": "–", "work": "–"})
        self.browser.click("#chosen button")
        self.browser.click("#threads td.name button", "two")
        self.assertEqual(set(self.column("functions", "self")), {"compute", "work"})

    def test_length_of_waits_sorts_by_length(self):
        drawing = Sketch()
        for lock, waits, ms in (("often", 30, 2), ("long", 1, 40), ("brief", 5, 1)):
            for _ in range(waits):
                drawing.add(ms, {"a": busy("main", held(lock)), "b": waiting(lock, "main", on="a")})
        self.open(drawing)
        self.browser.click("#objects th button", "length of waits")
        self.assertEqual(list(self.column("objects", "waited")), ["long", "often", "brief"])

    def test_a_hover_follows_the_chain_to_its_root(self):
        drawing = Sketch().add(340, dict.fromkeys("abc", sketch.sleeping("main")))
        for work in ("fill", "sort"):
            drawing.add(1000, {"a": waiting("outer", "main", on="b"),
                               "b": waiting("inner", "main", held("outer"), "refill", on="c"),
                               "c": busy("main", held("inner"), work)}, snapshots=50)
        self.open(drawing)
        self.assertRegex(self.hover(0.9, 0.15), r"^a: waiting for mutex outer\n.*\n"
                         r"Held by b .*, waiting for mutex inner in refill.*\n"
                         r"Held by c .*, busy in sort.*\n.*\n.*from 0.340 s to 2.340 s$")

    def test_a_hover_claims_no_more_than_is_known(self):
        def stuck(name, on, state=sketch.BLOCKED):
            return waiting(name, "main", on=on, state=state)

        drawing = Sketch()
        drawing.kinds = dict.fromkeys(("ping", "pong"), sketch.CONDITION)
        drawing.add(100, {"a": stuck("ping", "b"), "b": stuck("pong", "a")})
        drawing.add(100, {"a": stuck("ping", "b"), "b": stuck("pong", sketch.NEVER)})
        drawing.add(100, {"a": stuck("ping", "b", sketch.READY), "b": busy("main")})
        drawing.add(100, {"a": stuck("pong", sketch.NEVER), "b": busy("main")})
        self.open(drawing)
        for across, truth in ((0.1, "Ended later by b"), (0.4, "Ended later by b"),
                              (0.6, "has been woken"), (0.9, "still waiting")):
            text = self.hover(across, 0.2)
            self.assertEqual([claim for claim in ("Ended later by b", "has been woken",
                                                  "still waiting") if claim in text], [truth])

    def test_a_join_in_a_deadlock_reads_as_a_sentence(self):
        drawing = Sketch(end="signal").add(50, {"a": waiting("join", "main", held("left"), on="b"),
                                                "b": waiting("left", "work", on="a")})
        drawing.stuck_ns, drawing.kinds["join"] = 0, sketch.JOIN
        self.open(drawing)
        self.assertIn("in main (app.c:11) for b (tid 101) to end.", self.text(".alert"))

    def test_zooming_out_and_searching_within_a_zoom(self):
        self.open(sketch.convoy())
        self.browser.type("#to", "0.35")
        self.assertEqual(self.text("#whole-time"), "Zoom out")
        self.browser.type("#search", "u")
        for leave in (self.browser.escape, lambda: self.browser.click("#zoom-out")):
            self.browser.click("#flame button", "compute")
            self.assertEqual(self.text("#matches"), "50.0 ms, 100% in the zoomed frame")
            leave()
            self.assertEqual((self.text("#matches"), self.text("#zoom-out")), ("350 ms, 100%", ""))
        self.browser.click("#whole-time")
        self.assertEqual(self.text("#matches"), "400 ms, 100%")

    def test_a_tap_shows_what_a_hover_does(self):
        self.open(sketch.convoy())
        self.browser.tap(self.point("#thread-lanes", 0.5, 0.8))
        self.browser.settle()
        self.assertIn("Held by one", self.text("#tooltip"))

    def test_what_if_and_the_curve(self):
        options = "--what-if", "setup=2", "--cores", "4,16"
        self.open(sketch.convoy(), *options)
        summary = harness.summarize(*options, self.profile)
        self.assertIn("about 350 ms instead of 400 ms", self.text("#what-if"))
        for line, projection in zip(self.browser.texts("#projections p"), summary["projection"],
                                    strict=True):
            self.assertIn(f"On {projection['cpus']} CPUs: {projection['text']}", line)
        self.assertEqual(len(self.browser.texts("#curve circle")), 3)
        self.assertIn("no_such", harness.dump("-f", "html", "--what-if", "no_such=2", "-o",
                                              self.path, self.profile, status=1).stderr)

    def test_waste_and_qprofs_own_time_are_not_effective(self):
        drawing = Sketch().add(100, {"a": busy("main", "hook"), "b": busy("main", "tally")})
        drawing.add(100, dict.fromkeys("ab", busy("main", "solve")))
        drawing.roles["hook"] = "qprof"
        document = drawing.document() | {"version": 2, "wastes": [{"kind": 0, "name": "counts"}]}
        document["activities"] = [[*row, 0, 0 if index == 1 else -1]
                                  for index, row in enumerate(document["activities"])]
        drawing.document = lambda: json.loads(json.dumps(document))
        self.open(drawing)
        self.assertEqual(self.browser.texts("#figures dd")[1:3], ["1.00", "2.00"])
        self.assertIn("false_sharing", self.text("#ledger"))
        self.assertEqual(self.color("#thread-lanes", 0.2, 0.7), "wasting")
        self.assertIn("b: wasting (false_sharing counts)", self.hover(0.2, 0.7))
        self.browser.type("#from", "0.000002")
        self.assertIn("1.00 effective, 2.00 nominal", self.text("#selected-figures"))
        self.assertEqual(self.column("functions", "wasted")["tally"], "100 ms")

    def test_a_real_build(self):
        harness.require("make", "cc")
        directory = self.new_directory()
        source = harness.PROGRAMS / "drill.c"
        (directory / "Makefile").write_text(
            f"all: a.o b.o c.o\na.o b.o c.o:\n\tcc -O2 -D_GNU_SOURCE -I{harness.ROOT} "
            f"-I{harness.ROOT}/lib/include -c {source} -o $@\n")
        self.check(self.recorded("make", "-j2", directory=directory).profile_path)

    def test_profiles_of_each_version(self):
        for path in (harness.ROOT / "tests" / "profiles").glob("*.json"):
            self.check(path)

    def test_a_team(self):
        drawing = sketch.team(threads=6, cpus=4, rounds=4)
        region = drawing.functions["solve: omp parallel (app.c:40)"]
        drawing.count("regions", [region, 3, 5000, 6, 10000, 7000, 2000, 1000, 0], "solve")
        self.check(drawing.write(self.new_directory() / "profile.json"))

    def check(self, profile):
        page = self.new_directory() / "report.html"
        harness.dump("--format", "html", "-o", page, profile)
        self.browser.open(page)
        self.assertEqual(page_checks.disagreements(self.browser, profile), [])
        followed, faults = page_checks.follow_links(self.browser, rows=10)
        self.assertEqual(faults, [])
        self.assertGreater(followed, 5)


class InFirefox(Reading, harness.Case):
    kind = browser.Firefox


class InChromium(Reading, harness.Case):
    kind = browser.Chromium

    def test_it_fetches_nothing(self):
        self.open(sketch.convoy())
        self.assertEqual([sent["request"]["url"]
                          for sent in self.browser.seen("Network.requestWillBeSent")],
                         [self.path.as_uri()])

    def test_names_can_be_told_apart_at_400_pixels(self):
        names = [f"storage::engine::BackgroundCompaction<Level, Options>::run_{end}"
                 for end in ("first", "second")]
        self.open(Sketch().add(60, {name: busy("main", name) for name in names}), width=400)
        for name in names:
            self.browser.click("#threads td.name button", name)
            self.browser.escape()
        self.browser.drag(*[self.point("#thread-lanes", 0.5, 0.2)] * 2)
        self.assertRegex(self.text("#chosen"), "run_first 100$")
        self.assertEqual(self.browser.evaluate(
            "[document.documentElement, ...document.querySelectorAll('td.name *, #chosen *')]"
            ".filter((each) => each.scrollWidth > each.clientWidth + 1 && each.clientWidth)"
            ".map((each) => each.textContent)"), [])

    def test_lanes_have_the_states_colours_in_both_schemes(self):
        self.open(sketch.convoy())
        for scheme in ("light", "dark"):
            self.browser.set_scheme(scheme)
            self.browser.settle()
            colors = [self.color("#thread-lanes", across, 0.8) for across in (0.1, 0.5, 0.9)]
            self.assertEqual(colors, ["track", "waiting", "busy"])
            self.assertEqual([self.color("#cpu-lanes", across, 0.7) for across in (0.5, 0.9)],
                             ["track", "busy"])

    def test_a_long_run_of_256_threads_is_thinned_without_losing_time(self):
        self.open(sketch.team(threads=256, cpus=256, rounds=45))
        self.assertLess(self.path.stat().st_size, 10_000_000)
        self.assertIn("evenly spaced", self.text("#footer"))
        summary = harness.summarize(self.profile)
        self.assertAlmostEqual(self.frames()["read_mesh"], 100 * 0.18 / summary["wall_s"],
                               delta=0.2)
        self.browser.click("#taller")
        self.browser.drag(*[self.point("#thread-lanes", 0.5, 128.5 / 256)] * 2)
        self.assertEqual(list(self.column("threads", "busy")), ["worker-128"])
