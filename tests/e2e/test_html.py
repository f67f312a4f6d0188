"""The HTML report, used in Chromium as a reader would use it."""

import browser
import harness
import sketch
from sketch import Sketch, busy, held, waiting

GUTTER = 120


class Page(harness.Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = browser.Browser()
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
        names = self.browser.evaluate(f"[...document.querySelectorAll('#{table} td.name button')]"
                                      ".map((name) => name.firstChild.data)")
        return dict(zip(names, self.browser.texts(f"#{table} td:nth-child({index + 1})")))

    def point(self, canvas, across, down=0.5):
        box = self.browser.box(canvas)
        return (box["x"] + GUTTER + across * (box["width"] - GUTTER),
                box["y"] + down * box["height"])

    def color(self, canvas, across, down):
        """The name of the style's variable that has this pixel's colour."""
        return self.browser.evaluate(f"""{{
            const canvas = document.querySelector("{canvas}");
            const x = {GUTTER} + {across} * (canvas.width - {GUTTER}), y = {down} * canvas.height;
            const pixel = canvas.getContext("2d").getImageData(x, y, 1, 1).data.slice(0, 3);
            ["busy", "waiting", "track"]
                .find((name) => `${{themeChannels(name)}}` === `${{pixel}}`);
        }}""")

    def frames(self):
        """The flame graph's labels, with their shares of its width."""
        return dict(self.browser.evaluate(
            "[...document.querySelectorAll('#flame button')]"
            ".map((frame) => [frame.textContent, parseFloat(frame.style.width)])"))

    def test_opens_with_the_findings_and_the_ledger_and_fetches_nothing(self):
        self.open(sketch.convoy())
        findings = harness.summarize(self.profile)["findings"]
        self.assertEqual(self.browser.texts("#findings div:not(.gain) > strong"),
                         [finding["title"] for finding in findings])
        self.assertEqual(findings[0]["object"], "cache_lock")
        self.assertRegex(self.text("#ledger > div > *"),
                         r"busy.*\s+63%\s500 ms\scontention.*\s+25%")
        self.assertEqual([sent["request"]["url"]
                          for sent in self.browser.seen("Network.requestWillBeSent")],
                         [self.path.as_uri()])

    def test_lanes_have_the_states_colours_in_both_schemes(self):
        self.open(sketch.convoy())
        for scheme in ("light", "dark"):
            self.browser.set_scheme(scheme)
            self.browser.settle()
            colors = [self.color("#thread-lanes", across, 0.8) for across in (0.1, 0.5, 0.9)]
            self.assertEqual(colors, ["track", "waiting", "busy"])
            self.assertEqual([self.color("#cpu-lanes", across, 0.7) for across in (0.5, 0.9)],
                             ["track", "busy"])

    def test_hovering_over_a_wait_names_the_object_and_the_cause(self):
        self.open(sketch.convoy())
        self.browser.move(self.point("#thread-lanes", 0.5, 0.8))
        self.assertIn("two: waiting for mutex cache_lock", self.text("#tooltip"))
        self.assertIn("Caused by one, busy in rebuild (app.c:41)", self.text("#tooltip"))

    def test_dragging_filters_the_rest(self):
        self.open(sketch.convoy())
        self.browser.drag(self.point("#chart", 0.8), self.point("#chart", 0.95))
        self.assertEqual(self.frames()["compute"], 100)
        self.assertNotIn("setup", self.column("functions", "Self"))
        self.assertEqual(self.browser.texts("#objects"), [])
        self.assertEqual(self.color("#thread-lanes", 0.5, 0.8), "busy")
        self.browser.click("#reset")
        self.assertEqual(self.frames()["compute"], 25)

    def test_a_typed_range_and_a_clicked_thread_give_exact_figures(self):
        self.open(sketch.convoy())
        self.browser.type("#from", "0.25")
        self.assertEqual(self.column("functions", "Self")["rebuild"], "50.0 ms")
        self.browser.drag(*[self.point("#thread-lanes", 0.5, 0.8)] * 2)
        self.assertEqual(self.text("#chosen"), "× two")
        self.assertEqual(self.column("functions", "Self")["compute"], "50.0 ms")
        self.assertEqual(self.column("objects", "Waiting"), {"cache_lock": "50.0 ms"})
        self.assertEqual(self.column("objects", "Blamed on"), {"cache_lock": "100% rebuild"})

    def test_the_page_and_qprof_dump_agree_on_a_selection(self):
        drawing = sketch.team(threads=6, cpus=4, rounds=4)
        drawing.add(7, {"worker-0": busy("main", "sort", "merge", "sort")})
        columns = [("functions", title)
                   for title in ("Self", "Total", "Busy", "Waiting", "Blame", "Parallelism")]
        columns += [("objects", "Waiting"), ("objects", "Held")]

        def read():
            busy_names = {name for name, cell in self.column("functions", "Total").items()
                          if cell != "0"}
            return [{name: cell for name, cell in self.column(*column).items()
                     if name in busy_names or column[0] == "objects"} for column in columns]

        self.open(drawing, "--from", "30ms")
        expected = read()
        self.open(drawing)
        self.browser.type("#from", "0.03")
        self.assertEqual(read(), expected)
        self.assertEqual(expected[1]["sort"], "7.00 ms")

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
        self.assertEqual(self.browser.texts("#flame .match"), ["[mutex cache_lock]"])
        self.assertIn("holding", self.text("#flame-legend"))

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
        for title, first in (("Total", "main"), ("Function", "compute"), ("Function", "work")):
            self.browser.click("#functions th button", title)
            self.assertEqual(next(iter(self.column("functions", "Self"))), first)

    def test_distributions(self):
        drawing = sketch.team(threads=2, cpus=2, rounds=2)
        region = drawing.functions["solve: omp parallel (app.c:40)"]
        drawing.count("regions", [region, 3, 5000, 6, 10000, 7000, 2000, 1000, 0], "solve")
        self.open(drawing)
        self.assertEqual(list(self.column("regions", "Imbalance").values()), ["20%"])
        self.browser.click("#objects .histogram")
        self.assertRegex(self.text("#tooltip"), r"^under 1.05 ms: \d+ waits$")

    def test_options_filter_the_page_and_it_says_so(self):
        self.open(sketch.convoy(), "--stage", "solve", "--thread", "two", "--weight", "wait")
        self.assertIn("--stage solve --thread two", self.text("#alerts"))
        self.assertEqual(list(self.column("threads", "Busy")), ["two"])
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
        for lane in range(9):
            self.browser.move(self.point("#thread-lanes", 0.07 + lane / 8, 1.5 / 9))
        self.browser.type("#from", "0.001")
        for table, title in (("functions", "Self"), ("objects", "Waiting"), ("threads", "Busy")):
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
        self.assertRegex(self.text(".alert:first-child"), r"^Deadlock.*a waits in main.* for right")

    def test_an_empty_profile(self):
        self.open(Sketch())
        self.assertNotRegex(self.browser.evaluate("document.body.innerText"), "NaN|undefined|null")
        self.assertNotEqual(self.text("#alerts"), "")

    def test_a_long_run_of_256_threads_is_thinned_without_losing_time(self):
        self.open(sketch.team(threads=256, cpus=256, rounds=45))
        self.assertLess(self.path.stat().st_size, 10_000_000)
        self.assertIn("evenly spaced", self.text("#footer"))
        summary = harness.summarize(self.profile)
        self.assertAlmostEqual(self.frames()["read_mesh"], 100 * 0.18 / summary["wall_s"],
                               delta=0.2)
        self.browser.click("#taller")
        self.browser.drag(*[self.point("#thread-lanes", 0.5, 128.5 / 256)] * 2)
        self.assertEqual(list(self.column("threads", "Busy")), ["worker-128"])
