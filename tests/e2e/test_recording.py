"""Nothing is lost or invented without a word: deep stacks, coroutines, short waits and exec."""

import json
import os
import re
import shutil
import signal

import harness
import sketch
import unharmed
from test_stacks import folded


def share(stacks, pattern, among=""):
    """Of the time in the stacks that match `among`."""
    def total(wanted):
        return sum(time for stack, time in stacks.items()
                   if re.search(wanted, stack) and re.search(among, stack))
    print(pattern, "among", stacks)
    return total(pattern) / total("")


class DeepStacks(harness.Case):
    def check(self, run, recursion, *, is_cut):
        busy, waiting = folded(run), folded(run, "wait")
        own = r"^(?!.*child).*culprit"
        self.assertBetween(share(busy, rf"^main;.*phases;first_phase;{recursion}(.*;)?work;", own),
                           0.45, 0.85)
        self.assertGreater(share(busy, rf"phases;(first|second)_phase;{recursion}", own), 0.9)
        self.assertGreater(share(waiting, rf"phases;napping_phase;{recursion}", ";nap;"), 0.9)
        self.assertGreater(share(busy, rf"phases;spawning_phase;{recursion}(.*;)?spawn;", "child;"),
                           0.9)
        self.assertLess(max(stack.count(";") for stack in busy), 80)
        if is_cut is not None:
            self.assertEqual("cut_middles" in run.summary.warning_codes, is_cut)
            self.assertEqual(any("[deeper calls]" in stack for stack in busy), is_cut)
        if is_cut:
            self.assertFalse(run.summary["trust"]["dropped_nothing"])

    def test_hundreds_of_frames_are_folded(self):
        for shape, recursion in ("direct", "direct;direct;"), ("mutual", "ping;pong;pang;"):
            for run in self.both_ways("recording/deep.c", shape, 900):
                self.check(run, recursion, is_cut=False)

    def test_a_stack_too_deep_to_copy_has_a_cut(self):
        for flags in [], ["-O0"]:
            run = self.recorded("recording/deep.c", "mutual", 100_000, flags=flags)
            self.check(run, "ping;pong;pang;", is_cut=True)

    def test_100000_instrumented_frames(self):
        self.check(self.linked("recording/deep.c", "mutual", 100_000), "ping;pong;pang;",
                   is_cut=None)

    def test_irregular_recursion(self):
        self.check(self.recorded("recording/deep.c", "irregular", 3500), "irregular;", is_cut=True)

    def test_large_frames(self):
        self.check(self.recorded("recording/deep.c", "large", 50), "large;large;", is_cut=False)
        self.check(self.recorded("recording/deep.c", "large", 1000), "large;", is_cut=True)


class Coroutines(harness.Case):
    def check_stacks(self, run):
        busy = folded(run)
        for stack in busy:
            self.assertFalse(";red_" in stack and "blue_" in stack, stack)
        for colour in "red", "blue":
            self.assertGreater(share(busy, f"{colour}_main;{colour}_step;", f"{colour}_leaf"), 0.8)

    def check(self, *arguments, **options):
        print(*arguments)
        run = self.linked("recording/coroutines.c", *arguments, **options)
        self.check_stacks(run)
        for colour in "red", "blue":
            self.assertEqual(unharmed.callers(run, f"{colour}_leaf"), {f"{colour}_step": 400})
            self.assertEqual(unharmed.callers(run, f"{colour}_step"), {f"{colour}_main": 200})
            self.assertEqual(unharmed.callers(run, f"{colour}_main"), {None: 1})
        self.assertEqual(unharmed.callers(run, "shared_helper"),
                         dict.fromkeys(["red_main", "red_step", "blue_main", "blue_step"], 200)
                         | {"schedule": 1}
                         | ({} if "direct" in arguments else {"resume_both": 802}))

    def test_with_a_scheduler(self):
        self.check("context", "central", "heap")
        self.check("jump", "central", "heap", compiler="clang")

    def test_from_one_to_the_other(self):
        self.check("context", "direct", "heap", flags=["-O0"])
        self.check("jump", "direct", "heap")

    def test_moving_between_threads(self):
        self.check("jump", "threads", "heap")

    def test_stacks_inside_the_threads_own(self):
        self.check("context", "central", "local")
        self.check("jump", "direct", "local")

    def test_without_instrumentation(self):
        self.check_stacks(self.recorded("recording/coroutines.c", "jump", "central", "heap"))


class ShortStays(harness.Case):
    def stays(self, scenario):
        run = self.recorded("recording/short_stays.c", scenario, options=["--rate", "2000"])
        return run, {stack: time for stack, time in folded(run, "wait").items()
                     if not stack.endswith("[preempted]")}

    def test_a_sleep_has_its_own_caller_and_reason(self):
        run, stacks = self.stays("sleeps")
        self.assertNotRegex("\n".join(stacks), r"brief_caller.*\[request|lengthy_caller.*\[sleep")
        self.assertGreater(share(stacks, "_caller"), 0.6)
        self.assertAlmostEqual(share(stacks, "brief_caller", "_caller"), int(run.stdout) / 100,
                               delta=0.2)

    def test_a_wait_has_its_own_caller(self):
        run, stacks = self.stays("waits")
        self.assertNotRegex("\n".join(stacks),
                            r"brief_caller.*semaphores\[1|lengthy_caller.*semaphores\[0")
        self.assertGreater(share(stacks, "_caller"), 0.6)
        self.assertAlmostEqual(share(stacks, "brief_caller", "_caller"), int(run.stdout) / 100,
                               delta=0.2)

    def test_a_mutex_has_one_holder(self):
        profile = self.stays("holders")[0].profile

        def holds(activity):
            context = profile["activities"][activity][1]
            while context >= 0 and profile["contexts"][context][1] != 1:
                context = profile["contexts"][context][0]
            return context >= 0

        holding, most = {}, 0
        for snapshot in profile["snapshots"]:
            holding |= {thread: activity >= 0 and holds(activity)
                        for thread, activity in zip(snapshot[2::4], snapshot[3::4], strict=True)}
            most = max(most, sum(holding.values()))
        self.assertEqual(most, 1)

    def test_a_program_that_may_not_be_looked_into(self):
        folder = self.new_directory()
        folder.chmod(0o777)
        for part in "bin", "lib":
            shutil.copytree(harness.BUILD / part, folder / part, symlinks=True)
        program = shutil.copy(harness.build("recording/short_stays.c"), folder)
        user = {"user": unharmed.NOBODY} if os.geteuid() == 0 else {}
        run = self.execute([folder / "bin" / "qprof", "record", program, "undumpable"],
                           directory=folder, **user)
        self.assertEqual(run.summary.warning_codes.count("no_wait_stacks"), 1)
        self.assertGreater(share(folded(run, "wait"), r"\[blocked\]$", r"(?<!preempted\])$"), 0.9)


class Starts(unharmed.Case):
    def check(self, run, least_s):
        self.assertEqual([(row["name"], row["count"]) for row in run.profile["processes"]],
                         [("slow_start", 1)])
        self.assertEqual([row["count"] for row in run.summary["threads"]], [1])
        self.assertGreater(run.summary["wall_s"], least_s)
        self.assertNotIn("not_loaded", run.summary.warning_codes)

    def slow_program(self):
        library = harness.build("recording/slow_start.c", flags=["-DLIBRARY", "-shared", "-fPIC"])
        return harness.build("recording/slow_start.c", flags=["-Wl,--no-as-needed", library])

    def test_a_slow_constructor(self):
        self.check(self.recorded(self.slow_program()), 0.215)

    def test_a_chain_of_execs(self):
        for run in self.both_ways("recording/slow_start.c", 5):
            self.check(run, 0.115)

    def test_a_script_that_executes_slow_programs(self):
        self.check(self.recorded("sh", "-c", f"exec {self.slow_program()} 1"), 0.435)

    def test_children_that_are_gone_before_the_sampler_hears_of_them(self):
        script = ("echo $$ ready; while [ ! -e go ]; do :; done; "
                  "for i in 1 2 3 4 5 6 7 8; do (exec /bin/true); done; echo over")
        run = self.start([harness.QPROF, "record", "sh", "-c", script])
        run.wait_for_output("ready")
        signal_sampler = self.signaller(unharmed.sampler_of(int(run.stdout.split()[0])))
        signal_sampler(signal.SIGSTOP)
        self.let_go(run)
        run.wait_for_output("over")
        signal_sampler(signal.SIGCONT)
        self.assertEqual([(row["name"], row["count"]) for row in run.finish().profile["processes"]],
                         [("sh", 1)] + [("true", 1)] * 8)
        self.assertEqual(sum(row["count"] for row in run.summary["threads"]), 9)


class Claims(harness.Case):
    def report(self, *, stacks=1000, rooted=1000, losses=(), warnings=()):
        document = sketch.convoy().document()
        document["sampler"] |= {"stacks": stacks, "rooted_stacks": rooted}
        document |= {"losses": list(losses), "warnings": list(warnings)}
        path = self.new_directory() / "profile.json"
        path.write_text(json.dumps(document))
        text = " ".join(harness.dump("--trust", path).stdout.split())
        return text, harness.summarize(path), path

    def test_a_whole_profile(self):
        text, summary, _ = self.report()
        self.assertRegex(text, "are exact .* 100% to their root .* dropped nothing")
        self.assertTrue(summary["trust"]["exact_counts"] and summary["trust"]["dropped_nothing"])

    def test_one_cut_stack(self):
        text, summary, _ = self.report(stacks=100_000, rooted=99_999)
        self.assertRegex(text, "99% to their root .* dropped the outer frames of 1 stack")
        self.assertFalse(summary["trust"]["dropped_nothing"])

    def test_lost_counts(self):
        for code, is_exact in ("counts", False), ("a_later_kind", False), ("timers", True):
            text, summary, _ = self.report(losses=[{"code": code, "count": 7, "message": "lost"}])
            self.assertEqual("are exact" in text, is_exact)
            self.assertEqual(summary["trust"]["exact_counts"], is_exact)
            self.assertNotIn("dropped nothing", text)
            self.assertEqual(summary.row("warnings", code=code)["count"], 7)
            self.assertIn("Warning: 7 lost.", text)

    def test_wrappers_that_were_bypassed(self):
        _, summary, _ = self.report(warnings=[{"code": "wrappers_bypassed", "message": "Unseen."}])
        self.assertFalse(summary["trust"]["exact_counts"])

    def test_warnings_of_one_kind_are_one(self):
        _, summary, path = self.report(warnings=[
            {"code": "unreadable_module", "message": f"plugin{i}.so is gone."} for i in range(300)])
        warning = summary.row("warnings", code="unreadable_module")
        self.assertEqual(warning["count"], 300)
        self.assertRegex(warning["message"], r"^plugin0.*plugin1.*plugin2\D*300\D*$")
        self.assertEqual(harness.dump(path).stdout.count("is gone"), 3)
