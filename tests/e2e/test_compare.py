"""--diff, --scaling, merging and --fail-if, on profiles with known answers."""

import os
import pty
import subprocess

import harness
import sketch
from sketch import Sketch, busy, held, spawned, waiting


def fixed_convoy():
    """sketch.convoy(), with the work under the lock shared out."""
    worker = "main", spawned("worker"), "work"
    drawing = Sketch(cpus=2).add(100, {"main": busy("main", "setup")})
    for function in ("rebuild", "compute"):
        drawing.add(100, dict.fromkeys(["one", "two"], busy(*worker, function)))
    return drawing


def alone(run=None, **ms_by_function):
    drawing = Sketch(cpus=1, **(run or {}))
    for function, ms in ms_by_function.items():
        drawing.add(ms, {"main": busy("main", function)})
    return drawing


def amdahl(count, cpus=None, slowdown=1):
    """100 ms alone; then 400 ms of `compute` and 400 ms, slowed down, of `stream`, shared."""
    cpus = cpus or count
    drawing = Sketch(cpus, scale=count).add(100, {"t0": busy("main", "setup")})
    for function, ms in (("compute", 400), ("stream", 400 * slowdown)):
        drawing.add(ms / cpus, {f"t{index}": busy("main", function) for index in range(cpus)})
    return drawing


class Comparison(harness.Case):
    def write(self, *drawings):
        directory = self.new_directory()
        return [drawing.write(directory / f"profile.{index}.json")
                for index, drawing in enumerate(drawings)]

    def refusal(self, *arguments, status):
        run = harness.dump(*arguments, status=status)
        self.assertEqual(len(run.stderr.splitlines()), 1)
        return run.stderr


class Diff(Comparison):
    def test_runs_of_a_fixed_length_are_judged_by_their_work(self):
        def timed(threads, ms):
            return Sketch(cpus=2).add(ms, dict.fromkeys("ab"[:threads], busy("serve")))

        slow, fast = self.write(timed(1, 500), timed(2, 505))
        self.assertRegex(harness.dump("--diff", slow, fast).stdout, r"cannot\sbe\sjudged")
        self.assertIsNone(harness.summarize("--diff", slow, fast)["speedup"])
        self.assertIn("--work", self.refusal("--diff", "--fail-if", "speedup<0.9", fast, slow,
                                             status=1))
        report = harness.summarize("--diff", "--work", "210,488", slow, fast)
        self.assertAlmostEqual(report["speedup"], (488 / 505) / (210 / 500))
        self.assertRegex(harness.dump("--diff", "--work", "210,488", slow, fast).stdout,
                         r"2.3×\sas\sfast")
        harness.dump("--diff", "--work", "488,210", "--fail-if", "speedup<0.9", fast, slow,
                     status=3)
        for work in ("210", "0,1", "1,-1", "1,2,3", "nan,1", "1,inf"):
            self.assertIn("two amounts", self.refusal("--diff", "--work", work, slow, fast,
                                                      status=2))
        self.assertIn("needs --diff", self.refusal("--work", "1,2", slow, status=2))

    def test_a_fixed_lock(self):
        paths = self.write(sketch.convoy(), fixed_convoy())
        report = harness.summarize("--diff", *paths)
        self.assertAlmostEqual(report["speedup"], 4 / 3)
        for table, name, change_s in (("functions", "rebuild", -0.1), ("lost", "contention", -0.2),
                                      ("objects", "cache_lock", -0.2)):
            self.assertEqual([(row["name"], row["change_s"]) for row in report[table]],
                             [(name, change_s)])
        text = harness.dump("--diff", *paths).stdout
        self.assertRegex(text, r"1.3×\sas\sfast")
        self.assertRegex(text, r"gone .* cache_lock")
        self.assertRegex(harness.dump("--diff", *paths[::-1]).stdout, r"new .* cache_lock")

    def test_a_change_within_the_sampling_error_is_left_out(self):
        for scale, expected in ((1, []), (100, ["a", "b"])):
            paths = self.write(alone(a=50 * scale, b=50 * scale), alone(b=40 * scale, a=60 * scale))
            self.assertCountEqual(harness.summarize("--diff", *paths).names("functions"), expected)

    def test_a_small_change_needs_repeated_runs(self):
        paths = self.write(*(alone(solve=ms) for ms in (1000, 1002, 950, 952)))
        self.assertEqual(harness.summarize("--diff", paths[0], paths[2])["functions"], [])
        sides = (paths[0].with_name(f"profile.[{part}].json") for part in ("01", "23"))
        self.assertEqual(harness.summarize("--diff", *sides).function("solve")["change_s"], -0.05)

    def test_an_exact_wait_that_varies_by_chance_is_left_out(self):
        def waits(ms):
            return Sketch().add(ms, {"a": busy("main", held("lock")), "b": waiting("lock", on="a")})

        for ms, expected in ((1150, []), (1300, ["lock"])):
            report = harness.summarize("--diff", *self.write(waits(1000), waits(ms)))
            self.assertEqual(report.names("objects"), expected)

    def test_a_finding_has_a_fate_only_if_it_really_changed(self):
        def serial(ms):
            return Sketch().add(ms, {"a": busy("setup")}).add(
                10000 - ms, dict.fromkeys("ab", busy("compute")))

        for before, after, fates in ((900, 1000, []), (4000, 4100, ["same"]),
                                     (4000, 6000, ["worse"]), (6000, 4000, ["better"])):
            report = harness.summarize("--diff", *self.write(serial(before), serial(after)))
            self.assertEqual([row["fate"] for row in report["findings"]], fates)

    def test_wildcards_average_runs_and_allow_for_their_spread(self):
        def diff(*times, ranks=False):
            paths = self.write(*(alone({"rank": index % 3} if ranks else {}, solve=ms)
                                 for index, ms in enumerate(times)))
            return ["--diff", *(paths[0].with_name(f"profile.[{part}].json")
                                for part in ("012", "345"))]

        steady = harness.summarize(*diff(990, 1000, 1010, 790, 800, 810))
        self.assertEqual((steady["speedup"], steady["before"]["profiles"]), (1.25, 3))
        self.assertEqual(steady.function("solve")["change_s"], -0.2)
        scattered = 700, 1000, 1300, 500, 800, 1100
        self.assertRegex(harness.dump(*diff(*scattered)).stdout, r"about\sas\sfast(?s:.*)No cause")
        self.assertEqual(harness.summarize(*diff(*scattered, ranks=True)).names("functions"),
                         ["solve"])

    def test_names_match_although_lines_move(self):
        paths = self.write(alone(**{"f: omp parallel (a.c:10)": 900, "old": 100}),
                           alone(**{"new": 100, "f: omp parallel (a.c:14)": 900}))
        report = harness.summarize("--diff", *paths)
        self.assertEqual({row["name"]: row["change_s"] for row in report["functions"]},
                         {"new": 0.1, "old": -0.1})

    def test_filters_apply_to_both(self):
        paths = self.write(sketch.convoy(), fixed_convoy())
        self.assertEqual(harness.summarize("--diff", "--to", "100ms", *paths)["speedup"], 1)

    def test_empty_profiles(self):
        paths = self.write(Sketch(), Sketch(cpus=4))
        for options in (["--diff"], ["--scaling"], []):
            self.assertNotRegex(harness.dump(*options, *paths).stdout, r"\b(nan|inf)\b")

    def test_misuse(self):
        paths = self.write(sketch.convoy(), fixed_convoy())
        self.assertIn("two profiles", self.refusal("--diff", paths[0], status=2))
        self.assertIn("text or json", self.refusal("--diff", "-f", "dot", *paths, status=2))
        self.assertIn("none.*.json", self.refusal("--diff", paths[0], "none.*.json", status=1))


class Scaling(Comparison):
    def test_the_lost_speedup_is_explained(self):
        paths = self.write(amdahl(4, slowdown=2), amdahl(1), amdahl(2))
        report = harness.summarize("--scaling", *paths)
        self.assertEqual([(run["count"], run["speedup"]) for run in report["runs"]],
                         [(1, 1), (2, 1.8), (4, 2.25)])
        self.assertEqual({name: part for name, part in report["runs"][2]["lost_speedup"].items()
                          if part}, {"serial": 0.75, "more_busy_time": 1})
        self.assertEqual([(row["name"], row["self_busy_s"]) for row in report["functions"]],
                         [("stream", [0.4, 0.4, 0.8])])
        text = harness.dump("--scaling", *paths).stdout
        self.assertRegex(text, r"0.20 +0.75 +serial")
        self.assertRegex(text, r"400 ms +400 ms +800 ms +2.0× +stream")

    def test_a_limit_that_only_the_growth_of_busy_time_shows(self):
        for slowdown, is_unseen in (1, False), (1.3, False), (2, True):
            paths = self.write(amdahl(1), amdahl(4, slowdown=slowdown))
            self.assertEqual(harness.summarize("--scaling", *paths)["unseen_limit"], is_unseen)
            text = " ".join(harness.dump("--scaling", *paths).stdout.split())
            self.assertEqual("grows most in stream" in text and "bandwidth" in text, is_unseen)

    def test_the_ideal_follows_the_cpus_and_repeats_are_averaged(self):
        paths = self.write(amdahl(1), amdahl(8, cpus=2), amdahl(8, cpus=2, slowdown=2))
        top = harness.summarize("--scaling", *paths)["runs"][-1]
        self.assertEqual((top["count"], top["profiles"], top["ideal_speedup"], top["speedup"]),
                         (8, 2, 2, 1.5))

    def test_many_counts_fit_a_narrow_terminal(self):
        paths = self.write(*(amdahl(count, slowdown=count) for count in range(1, 17)))
        text = harness.dump("--scaling", *paths, env={"COLUMNS": 72}).stdout
        self.assertLessEqual(max(map(len, text.splitlines())), 72)
        self.assertIn("at 16", text)

    def test_strangers_among_the_runs(self):
        other = amdahl(4)
        other.run["command"] = ["./other"]
        paths = self.write(sketch.convoy(), amdahl(1), amdahl(2), other)
        report = harness.summarize("--scaling", *paths)
        self.assertEqual([run["profiles"] for run in report["runs"]], [1, 1, 1])
        self.assertEqual([(row["code"], row["profile"]) for row in report["warnings"]],
                         [("not_scaled", str(paths[0])), ("other_program", str(paths[3]))])
        self.assertEqual(harness.summarize(*paths[1:3]).warning_codes, ["other_scale"])

    def test_one_count_is_refused(self):
        self.assertIn("--scale", self.refusal("--scaling", *self.write(amdahl(2)), status=1))


class Merge(Comparison):
    def test_spread(self):
        paths = self.write(alone({"rank": 0}, solve=100), alone({"rank": 1}, solve=200, save=300),
                           alone({"rank": 2}, solve=300))
        report = harness.summarize(*paths)
        self.assertEqual(report["wall_s"], 0.3)
        self.assertEqual(report.function("solve")["spread"]["self_normalized_s"],
                         {"mean": 0.2, "min": 0.1, "max": 0.3, "deviation": 0.1, "highest": 2})
        self.assertEqual(report.function("save")["spread"]["self_busy_s"]["min"], 0)
        text = harness.dump(*paths).stdout
        self.assertIn("3 ranks of ./app", text)
        self.assertIn("rank 1 is busy for 1.7× the mean", text)
        self.assertRegex(text, r"excess\sis\sin\ssave")

    def test_findings_say_how_many_runs_have_them(self):
        report = harness.summarize(*self.write(sketch.convoy(), fixed_convoy()))
        self.assertEqual(report.row("findings", cause="contention")["profiles"], 1)
        self.assertEqual(report.row("findings", cause="serial")["profiles"], 2)
        self.assertEqual(report.object("cache_lock")["wait_s"], 0.1)

    def test_a_gain_is_that_of_the_total_time(self):
        serial = Sketch().add(100, {"a": busy("setup")})
        parallel = Sketch().add(100, dict.fromkeys("ab", busy("compute")))
        finding, = harness.summarize(*self.write(serial, parallel))["findings"]
        self.assertAlmostEqual(finding["predicted_speedup"], 200 / 150)

    def test_a_profile_that_a_filter_does_not_fit_is_named(self):
        paths = self.write(sketch.convoy(), fixed_convoy())
        self.assertIn(str(paths[1]), self.refusal("--stage", "solve", *paths, status=1))

    def test_folded_stacks_add_up(self):
        text = harness.dump("--format", "folded", *self.write(alone(f=1), alone(f=2))).stdout
        self.assertEqual(text, "main;f 1000000\nmain;f 2000000\n")

    def test_a_bad_profile_is_named_and_the_old_report_kept(self):
        paths = self.write(alone(f=1), alone(f=2))
        paths[1].write_text("{")
        output = paths[0].with_name("report.txt")
        output.write_text("old")
        self.assertIn(str(paths[1]), self.refusal("-o", output, *paths, status=1))
        self.assertEqual(output.read_text(), "old")

    def test_a_thousand_profiles_fit_in_half_their_size(self):
        drawing = Sketch().add(1, {"main": busy("main")})
        drawing.run["command"] = ["x" * 1000] * 60
        paths = self.write(drawing) * 1000
        limit = [] if harness.SANITIZED else ["prlimit", "--data=30000000"]
        run = self.execute([*limit, harness.QPROF_DUMP, *paths])
        self.assertIn("1,000 runs", run.stdout)
        self.assertEqual(run.stderr, "")

    def test_progress_goes_to_a_terminal(self):
        first, second = self.write(alone(f=1), alone(f=2))
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        # The first profile comes late, through a pipe that its reader must open.
        os.mkfifo(late := first.with_name("late"))
        with subprocess.Popen([harness.QPROF_DUMP, late, second], stdout=subprocess.DEVNULL,
                              stderr=terminal):
            self.execute(["sh", "-c", '(sleep 0.3; cat "$0") > "$1"', first, late])
        os.close(terminal)
        self.assertIn(b"Reading profile 2 of 2", os.read(screen, 1000))


class FailIf(Comparison):
    def setUp(self):
        self.path, self.fixed = self.write(sketch.convoy(), fixed_convoy())

    def test_conditions(self):
        for condition, holds in {
            "effective_parallelism<3": True, "effective_parallelism < 1.25": False,
            "effective_parallelism <= 1.25": True, "wall_s!=0.4": False, "complete==0": False,
            "ledger.lost_s.contention>0.1": True, "objects[cache_lock].wait_s>=0.3": False,
            "functions[].self_busy_s>0.15": True, "findings[0].predicted_speedup>1.2": True,
            "findings[binding].predicted_speedup>1": False, "deadlocks>0": False,
            "findings=2": True,
        }.items():
            run = harness.dump("--fail-if", condition, self.path, status=3 if holds else 0)
            self.assertEqual(condition in run.stderr, holds)
            self.assertIn("cache_lock", run.stdout)

    def test_any_of_several_fails_and_gives_the_figure(self):
        message = self.refusal("--fail-if", "effective_parallelism<3", "--fail-if", "wall_s>9",
                               self.path, status=3)
        self.assertIn("it is 1.25", message)

    def test_a_name_may_hold_brackets_and_signs(self):
        path, = self.write(alone(**{"grid<3>::operator[]": 10}))
        harness.dump("--fail-if", "functions[grid<3>::operator[]].self_busy_s>0", path, status=3)

    def test_what_cannot_be_checked_is_an_error(self):
        for condition, status, cause in (
                ("wall_s", 2, "expected"), ("wall_s<fast", 2, "expected"), ("<3", 2, "expected"),
                ("wall<3", 1, "has no wall"), ("ledger>1", 1, "not a number"),
                ("objects[cach_lock].wait_s>1", 1, "named cach_lock"),
                ("functions[setup].calls>1", 1, "not known")):
            self.assertIn(cause, self.refusal("--fail-if", condition, self.path, status=status))

    def test_comparisons(self):
        harness.dump("--diff", "--fail-if", "speedup<0.95", self.path, self.fixed)
        harness.dump("--diff", "--fail-if", "speedup<0.95", self.fixed, self.path, status=3)
        harness.dump("--diff", "--fail-if", "functions[setup].change_s>0", self.fixed, self.path)
        harness.dump("--fail-if", "spread.wall_s.max>0.35", self.path, self.fixed, status=3)
        harness.dump("--scaling", "--fail-if", "efficiency<0.8", *self.write(amdahl(1), amdahl(4)),
                     status=3)
