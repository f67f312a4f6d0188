"""The program cannot tell that its stacks are sampled, and they are."""

import signal

import harness
import unharmed
from unharmed import tally


class Unnoticed(unharmed.Case):
    source = "unnoticed.c"

    def sampled(self, scenario, **options):
        # Binding a symbol at its first call takes more stack than some scenarios leave.
        for run in self.unharmed(scenario, env={"LD_BIND_NOW": "1"}, **options):
            self.assertGreater(run.profile["sampler"]["stacks"], 3)
            self.assertWorked(run)
            yield run

    def test_no_call_is_interrupted(self):
        for run in self.sampled("never_interrupted"):
            self.assertEqual(run.stdout, "0\n")

    def test_no_call_that_works_in_the_kernel_is_cut_short(self):
        for prefix in [], ["setarch", "--uname-2.6"]:
            for run in self.sampled("never_cut_short", prefix=prefix):
                self.assertEqual(run.stdout, "0\n")

    def test_an_old_kernels_timers_run_on_user_time(self):
        for run in self.sampled("never_interrupted", prefix=["setarch", "--uname-2.6"]):
            self.assertEqual(run.stdout, "0\n")

    def test_an_old_kernel_is_said_to_hide_time_in_system_calls(self):
        reader = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=512", "count=200000"]
        run = self.execute(["setarch", "--uname-2.6", harness.QPROF, "record", "--", *reader])
        self.assertIn("user_time_stacks", run.summary.warning_codes)

    def test_handlers_and_timers_are_the_programs(self):
        for run in self.sampled("own_handlers_and_timers"):
            self.assertEqual(run.stdout.split().count("1"), 4)

    def test_a_timer_with_a_thread_of_its_own(self):
        for run in self.sampled("first_thread_is_libcs"):
            self.assertEqual(run.stdout, "0\n")

    def test_threads_that_block_every_signal_are_sampled_and_sigwait_sees_nothing(self):
        for run in self.sampled("all_blocked"):
            self.assertEqual(run.stdout, f"{signal.SIGUSR2:d}\n")

    def test_nearly_full_stacks(self):
        for run in self.sampled("nearly_full_stacks"):
            self.assertEqual(tally(run), 2)

    def test_sigaltstack_shows_only_the_programs_stack(self):
        for run in self.sampled("own_signal_stack"):
            self.assertEqual(run.stdout, "1 0 2, 1 1 5120 0, 1 32768 0, 1 0 2, 0\n")

    def test_exec_while_the_timer_runs(self):
        for run in self.unharmed("execs"):
            self.assertEqual(tally(run), 60)

    def test_errno(self):
        for run in self.unharmed("errno_is_kept"):
            self.assertEqual(tally(run), 1200)

    def test_no_thread_descriptor_child_or_signal_setting_is_added(self):
        def inherit_settings():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

        for preparation in None, inherit_settings:
            for run in self.unharmed("nothing_added", preexec_fn=preparation):
                self.assertEqual(tally(run), 1)
