"""Native stacks, in programs that were not rebuilt and in those that were."""

import os
import re
import shutil

import harness


def folded(run, weight="cpu"):
    lines = run.dump("--format", "folded", "--weight", weight).splitlines()
    return {line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) * 1e-9 for line in lines}


class Stacks(harness.Case):
    def assert_time_under(self, stacks, pattern, seconds):
        matching = [time for stack, time in stacks.items() if re.search(pattern, stack)]
        self.assertGreater(sum(matching), seconds, f"{pattern} among {stacks}")

    def check_stacks(self, run):
        busy, waiting = folded(run), folded(run, "wait")
        self.assert_time_under(busy, r"^main;host;inlined_work", 0.05)
        self.assert_time_under(busy, r"^main;sort_pair;(.*;)?compare_slowly", 0.05)
        self.assert_time_under(waiting, r"use_table;take_table;\[wait .*table_lock", 0.05)
        self.assert_time_under(waiting, r"use_table;(.*;)?nap;(.*;)?usleep", 0.1)
        self.assertEqual(run.summary.object("table_lock")["blame"][0]["function"], "nap")

    def test_optimized_program_without_frame_pointers(self):
        for compiler in "gcc", "clang":
            run = self.recorded("basics/stacks.c", compiler=compiler,
                                flags=["-fomit-frame-pointer"])
            self.check_stacks(run)
            self.assertIsNone(run.summary.function("host")["calls"])
            self.assertGreater(run.summary["trust"]["rooted_stacks"],
                               0.9 * run.summary["trust"]["stacks"])

    def test_unoptimized_program(self):
        self.check_stacks(self.recorded("basics/stacks.c", flags=["-O0"]))

    def test_a_dedicated_sampler(self):
        for run in self.both_ways("basics/stacks.c", env={"QPROF_DEDICATE": 1}):
            self.check_stacks(run)

    def test_instrumented_program(self):
        self.check_stacks(self.linked("basics/stacks.c"))

    def test_native_frames_stay_under_their_own_caller(self):
        stacks = "\n".join(folded(self.linked("basics/new_paths.c")))
        pairs = re.findall(r"caller_(\d+);relay;leaf_(\d+)", stacks)
        self.assertTrue(pairs, stacks)
        self.assertEqual([(caller, leaf) for caller, leaf in pairs if caller != leaf], [])

    def test_without_stacks_waits_keep_their_call_site(self):
        run = self.recorded("basics/stacks.c", options=["--no-stacks"])
        self.assertEqual(run.summary["trust"]["stacks"], 0)
        self.assert_time_under(folded(run, "wait"), r"take_table;\[wait .*table_lock", 0.05)

    def test_waking_a_waiter_is_the_programs_time(self):
        self.assert_time_under(folded(self.recorded("basics/wakes.c")),
                               r"hand_over;\w*pthread_mutex_unlock", 0.05)

    def test_short_sleeps_have_their_stack(self):
        waiting = folded(self.recorded("basics/stacks.c", "blink"), "wait")
        sleeps = {stack: time for stack, time in waiting.items()
                  if "blink_often" in stack and not stack.endswith("[preempted]")}
        # The sampler's own waking ends many of them before they can be read.
        self.assert_time_under(sleeps, r"blink_often;blink;usleep", 0.2 * sum(sleeps.values()))
        self.assertNotRegex("\n".join(sleeps), r"write_over_stack.*sleep")

    def test_nameless_insides_of_a_system_library(self):
        built = harness.build("recording/nameless.c", flags=["-DLIBRARY", "-shared", "-fPIC", "-s"])
        for name, inside in ("libnss_test.so", ""), ("libown.so", r"libown\.so\+0x\w+;"):
            library = shutil.copy(built, self.new_directory() / name)
            waiting = folded(self.recorded("recording/nameless.c",
                                           flags=["-Wl,--no-as-needed", library]), "wait")
            self.assert_time_under(waiting, rf"^main;sleep_briefly;{inside}\[sleep", 0.05)
            self.assert_time_under(waiting, rf"^main;sleep_long;{inside}\[sleep", 0.1)

    def test_library_unloaded_before_exit(self):
        plugin = harness.build("basics/plugin.c", flags=["-shared", "-fPIC"])
        self.assert_time_under(folded(self.recorded("basics/stacks.c", plugin)),
                               r"^main;use_plugin;plugin_run;plugin_work", 0.05)

    def test_generated_code(self):
        run = self.recorded("basics/stacks.c", "generated")
        os.unlink(run.stdout.strip())
        self.assert_time_under(folded(run), r"generated_countdown$", 0.03)

    def test_stripped_program(self):
        run = self.recorded("basics/stacks.c", flags=["-s"])
        self.assertRegex(run.summary["functions"][0]["name"], r"^stacks\+0x[0-9a-f]+$")
        self.assertRegex(run.dump(), r"(?i)symbols")
