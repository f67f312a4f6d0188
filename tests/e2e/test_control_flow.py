"""Jumps, exceptions, cancellation, signal handlers, coroutines and deep recursion."""

import harness
import scenarios
import unharmed
from unharmed import callers, held_in, tally


def own_frames(run):
    """The stacks of culprit(), less main() and what is inlined into it."""
    return {tuple(name for name in stack if name not in ("main", "run_scenario"))
            for stack in scenarios.stacks_through(run, "culprit")}


class Case(unharmed.Case):
    def assertRanUnder(self, run, scenario):
        self.assertEqual(own_frames(run), {(scenario, "culprit")})
        self.assertWorked(run)


class Jumps(Case):
    source = "control_flow.c"

    def test_longjmp(self):
        for run in self.unharmed("jumps"):
            self.assertEqual(tally(run), 1000)
            self.assertRanUnder(run, "jumps")
            if run.is_linked:
                self.assertEqual(callers(run, "leap"), {"jumps": 1000, "leap": 4000})
                self.assertEqual(callers(run, "tally"), {"jumps": 1000})

    def test_a_jump_out_of_a_wait_ends_it(self):
        for run in self.unharmed("jump_out_of_waits"):
            self.assertRanUnder(run, "jump_out_of_waits")
            self.assertEqual(run.summary["deadlocks"], [])

    def test_pthread_exit_and_key_destructors(self):
        for run in self.unharmed("thread_exits"):
            self.assertEqual(tally(run), 220)
            self.assertEqual(len(run.summary["threads"]), 21)

    def test_a_program_whose_main_thread_has_exited(self):
        for way in unharmed.WAYS:
            run = self.begin(self.command(way, "main_exits_first"))
            self.execute([harness.QPROF, "snapshot", run.program])
            self.assertEqual(tally(run), 3)
            self.let_go(run).finish()
            self.assertEqual(tally(run), 7)
            self.assertTrue(run.summary["complete"])
            self.assertWorked(run)

    def test_cancellation_in_every_wait(self):
        for run in self.unharmed("cancellation"):
            self.assertEqual(run.stdout, "12\n")
            self.assertWorked(run)
            self.assertEqual(run.summary.object("never_signalled")["contended"], 3)
            self.assertEqual(run.summary.object("never_posted")["contended"], 3)

    def test_wrappers_neither_add_nor_hide_a_cancellation_point(self):
        for run in self.unharmed("pending_cancellation"):
            self.assertEqual(run.stdout, "1\n")

    def test_instrumented_signal_handlers(self):
        for way in unharmed.WAYS:
            run = self.execute(self.command(way, "handlers"))
            signals, calls = map(int, run.stdout.split())
            self.assertEqual(tally(run), calls)
            if way == "linked":
                self.assertEqual(callers(run, "in_handler"), {"handle": signals})
                self.assertEqual(callers(run, "interrupted"), {"handlers": calls})

    def assertCarriedOn(self, scenario):
        for run in self.unharmed(scenario):
            self.assertEqual(unharmed.losses(run), {})
            if run.is_linked:
                self.assertEqual(callers(run, "carry_on"), {scenario: 100})
                self.assertEqual(callers(run, "nest")["carry_on"], 100)

    def test_a_handler_that_forks(self):
        self.assertCarriedOn("forking_handlers")

    def test_a_handler_that_outgrows_the_shadow_stack(self):
        self.assertCarriedOn("deep_handlers")

    def test_alternate_stack(self):
        for run in self.unharmed("alternate_stack"):
            self.assertEqual(tally(run), 5)
            self.assertWorked(run)
            if run.is_linked:
                self.assertEqual(callers(run, "tally"), {"alternate_stack": 5})

    def test_swapcontext(self):
        for run in self.unharmed("coroutines"):
            self.assertEqual(tally(run), 3000)
            self.assertRanUnder(run, "coroutines")
            if run.is_linked:
                self.assertEqual(run.summary.function("yield")["calls"], 3000)

    def test_a_coroutine_with_no_room_for_a_signal(self):
        for run in self.unharmed("small_coroutine", build={"instrumented": False}):
            self.assertWorked(run)


class Recursion(Case):
    source = "control_flow.c"

    def test_100000_deep(self):
        for run in self.unharmed("deep_recursion"):
            self.assertWorked(run)
            self.assertLessEqual(set(unharmed.losses(run)), {"cut_middles"})
            self.assertLessEqual(run.summary.function("descend")["total_normalized_s"],
                                 run.summary["wall_s"])
            if run.is_linked:
                self.assertEqual(run.summary.function("descend")["calls"], 50001)

    def test_beyond_the_shadow_stack(self):
        run = self.execute(self.command("linked", "too_deep_recursion"))
        self.assertEqual(run.stdout, "550000\n")
        self.assertEqual(run.summary.function("descend")["calls"], 550001)
        self.assertEqual(callers(run, "tally")["descend_then_tally"], 1)
        self.assertIn("depth", run.summary.warning_codes)


class Exceptions(Case):
    source = "exceptions.cpp"

    def with_both_compilers(self, scenario):
        for compiler in "gcc", "clang":
            yield from self.unharmed(scenario, build={"compiler": compiler})

    def test_unwound_frames_and_locks_are_dropped(self):
        for run in self.with_both_compilers("exceptions"):
            self.assertRanUnder(run, "exceptions")
            self.assertEqual(held_in(run, "culprit"), set())
            if run.is_linked:
                self.assertEqual(callers(run, "tally"), {"exceptions": 1000})
                self.assertEqual(callers(run, "throw_under_lock"), {"exceptions": 1000})

    def test_a_call_that_is_retried_is_no_recursion(self):
        for run in self.with_both_compilers("retries"):
            if run.is_linked:
                self.assertEqual(callers(run, "always_throws"), {"retries": 1000})
                self.assertEqual(callers(run, "always_throws_inline"), {"retries": 1000})

    def test_a_function_that_thrower_and_catcher_both_call(self):
        for run in self.with_both_compilers("shared_callee"):
            if run.is_linked:
                self.assertEqual(callers(run, "log_failure"),
                                 {"log_and_throw": 1000, "shared_callee": 1000})

    def test_through_pthread_once(self):
        for run in self.with_both_compilers("throw_through_once"):
            self.assertRanUnder(run, "throw_through_once")
            self.assertEqual(held_in(run, "culprit"), set())

    def test_cancellation_runs_destructors(self):
        for run in self.with_both_compilers("cancellation_runs_destructors"):
            self.assertEqual(run.stdout, "0\n")
