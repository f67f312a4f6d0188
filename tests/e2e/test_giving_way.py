"""What the library takes for sampling stacks is the program's as soon as the program wants it."""

import os
import resource
import signal
import subprocess
import unittest

import unharmed
from unharmed import losses, tally

lists_timers = unittest.skipUnless(os.path.exists("/proc/self/timers"),
                                   "this kernel does not list timers")


class Case(unharmed.Case):
    def sampled(self, scenario, **options):
        """Returns what the scenario printed, having checked that it kept its stacks."""
        for run in self.unharmed(scenario, **options):
            self.assertGreater(run.profile["sampler"]["stacks"], 0)
            self.assertEqual(losses(run), {})
        return run.stdout


class Handlers(Case):
    source = "handlers.c"

    def test_nested_and_simultaneous_signals_have_their_stacks_and_masks(self):
        self.assertIn("10 10: on 1 1 1, flags 1, changes 0, blocked 10\n",
                      self.sampled("nested_and_simultaneous"))

    def test_a_stack_that_is_disarmed_in_its_handler(self):
        self.assertIn("on 1 1 1, flags 2", self.sampled("disarmed"))

    def test_a_handler_starts_from_the_mask_of_the_wait_that_it_ends(self):
        self.assertEqual(self.sampled("masks_of_waits").count("blocked 10 15\n"), 3)

    def test_old_actions_are_the_programs(self):
        self.assertRegex(self.sampled("old_actions"), r"(?s)^1 0 .*\n1\n$")

    def test_without_an_alternate_stack_a_handler_has_the_threads(self):
        self.assertEqual(self.sampled("large_handler"), "0\n")

    def test_a_handler_jumps_out_of_a_stack_overflow(self):
        for flags in [], ["-D_FORTIFY_SOURCE=2"]:
            self.assertEqual(self.sampled("overflows", build={"flags": flags}),
                             f"{3 * signal.SIGSEGV}\n")

    def test_a_stack_overflow_is_fatal_without_an_alternate_stack(self):
        for run in self.unharmed("overflows_with_no_stack", status=-signal.SIGSEGV):
            self.assertEqual(run.stdout, "")

    def test_a_handler_sees_the_same_frames_on_any_stack_and_changes_its_context(self):
        for way in unharmed.WAYS:
            lines = self.execute(self.command(way, "walks_its_stack")).stdout.splitlines()
            self.assertEqual(lines[:3], 3 * lines[:1])
            outside, inside, blocked = map(int, lines[0].split())
            self.assertGreater(inside, -outside)
            self.assertEqual(blocked, signal.SIGHUP)

    def test_a_handler_switches_between_coroutines(self):
        self.assertEqual(self.sampled("preempts_coroutines"), "0\n")

    def test_sigaltstack_by_system_call(self):
        self.assertIn("on 1 1 1", self.sampled("bare_sigaltstack"))

    def test_beside_sanitizers(self):
        for sanitizer in "address", "thread":
            build = {"flags": [f"-fsanitize={sanitizer}"]}
            # The option would move a handler's variables off its stack.
            env = {"ASAN_OPTIONS": "detect_stack_use_after_return=0",
                   "TSAN_OPTIONS": "report_signal_unsafe=0"}
            plain = self.command("plain", "bare_sigaltstack", **build)
            if self.execute(plain, status=None, env=env).status:
                self.skipTest(f"the {sanitizer} sanitizer does not run here")
            self.assertIn("on 1 1 1", self.sampled("bare_sigaltstack", build=build, env=env))
            self.assertRegex(self.sampled("old_actions", build=build, env=env),
                             r"(?s)^1 0 .*\n1\n$")


class Resources(Case):
    source = "resources.c"

    def results(self, scenario, **options):
        """The number printed by a plain run, and by each profiled one."""
        plain, *profiled = (int(self.execute(self.command(way, scenario), **options).stdout)
                            for way in ("plain", *unharmed.WAYS))
        return plain, profiled

    def test_resetting_every_signal_keeps_the_stacks(self):
        self.assertEqual(self.sampled("resets_signals"), "0\n")

    def test_a_launchers_child_resets_signals_unseen(self):
        self.assertEqual(self.sampled("launches"), "0\n")

    def test_a_handler_for_the_timers_signal_gets_no_tick(self):
        for run in self.unharmed("handles_libcs_signal"):
            self.assertEqual((run.stdout, losses(run)), ("1\n", {"own_signal": 1}))

    def test_a_bare_wait_for_every_signal_gets_no_tick(self):
        for run in self.unharmed("awaits_every_signal"):
            self.assertEqual((run.stdout, losses(run)), ("-1\n", {"own_signal": 1}))

    def test_a_message_to_a_broken_pipe_does_not_kill(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "w") as broken:
            status = subprocess.call(self.command("linked", "resets_signals"), stderr=broken,
                                     stdout=subprocess.DEVNULL,
                                     env={"QPROF_SESSION": f"qprof-{0:016}:{0:016}:2:3"})
        self.assertEqual(status, 0)

    @lists_timers
    def test_timers_are_given_back_when_the_limit_falls(self):
        for run in self.unharmed("lowers_signal_limit"):
            self.assertEqual((run.stdout, losses(run)), ("0\n", {"timers": 21}))

    @lists_timers
    def test_timers_are_given_back_when_the_program_needs_their_room(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_SIGPENDING, (2048, 2048))

        for run in self.unharmed("makes_every_timer", preexec_fn=limit):
            self.assertEqual((run.stdout, losses(run)), ("0\n", {"timers": 21}))

    def test_a_thousand_threads_add_few_mappings(self):
        plain, profiled = self.results("mappings")
        self.assertLess(max(profiled), plain + 200)

    @lists_timers
    def test_every_key_is_the_programs_and_records_are_still_reused(self):
        for run in self.unharmed("takes_every_key"):
            self.assertIn(run.stdout, ["1024\n", "1023\n"])  # libdl may have one
            self.assertEqual(tally(run), 9000)
            self.assertNotIn("threads", losses(run))

    def test_a_small_stack_has_no_less_room(self):
        plain, profiled = self.results("stack_room", env={"LD_BIND_NOW": "1"})
        self.assertGreater(plain, 4096)
        self.assertGreaterEqual(min(profiled), plain)


class Sandbox(Case):
    source = "sandbox.c"

    def test_a_filter_that_allows_only_the_programs_own_calls(self):
        for run in self.unharmed("allows_only_its_own_calls"):
            self.assertEqual(tally(run), 1)
            self.assertIn("sandbox", losses(run))

    def test_stacks_are_kept_if_a_handler_may_return(self):
        for run in self.unharmed("allows_handlers_too"):
            self.assertWorked(run)

    def test_no_tick_may_reach_the_handler_that_comes_with_the_first_thread(self):
        for run in self.unharmed("forbids_getpid_before_any_thread"):
            self.assertIn("sandbox", losses(run))
            if run.profile["run"]["mode"] != "linked":
                self.assertNotIn("culprit", run.summary.names("functions"))

    def test_a_filter_of_other_calls_costs_nothing(self):
        for run in self.unharmed("forbids_other_calls"):
            self.assertEqual((tally(run), losses(run)), (6, {}))

    def test_a_filter_outlasts_exec(self):
        for run in self.unharmed("forbids_sockets"):
            self.assertEqual(tally(run), 2)
            self.assertIn("sandbox", losses(run))

    def test_strict_mode_and_no_clock(self):
        for scenario in "strict", "forbids_the_clock":
            if self.execute(self.command("plain", scenario), status=None).status:
                self.skipTest("a container's filter rules out the strict mode")
            for run in self.unharmed(scenario):
                self.assertEqual(run.stdout, "0\n")

    def test_the_programs_ptracer_outlasts_exec(self):
        for run in self.unharmed("names_its_ptracer"):
            self.assertEqual(tally(run), 1)
