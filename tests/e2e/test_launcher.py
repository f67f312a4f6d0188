"""Signals and descriptors reach the program as if qprof did not stand beside it."""

import os
import re
import select
import signal
import socket
import subprocess
import time
from pathlib import Path

import harness
import unharmed
from unharmed import WAYS

CAUGHT = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGTERM,
          signal.SIGCHLD, signal.SIGSEGV, signal.SIGRTMIN + 1]
LAST = signal.SIGRTMAX


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def is_stopped(pid):
    return "\nState:\tT" in Path(f"/proc/{pid}/status").read_text()


class Case(unharmed.Case):
    source = "launcher.c"


class Signals(Case):
    def catching(self, *steps, prefix=(), **options):
        steps += tuple(word for number in [*CAUGHT, LAST] for word in ("catch", int(number)))
        run = self.begin([*prefix, *self.command("recorded", *steps)], **options)
        self.signaller(run.program)
        return run

    def received(self, run, launcher=None):
        """Signals are passed on in order, so none comes after one that is sent last."""
        os.kill(launcher or run.pid, LAST)
        run.wait_for_output(f"got {int(LAST)} ")
        self.let_go(run).finish(None)
        return sorted(int(number) for number in re.findall(r"got (\d+)", run.stdout))[:-1]

    def assertEachOnce(self, send, *steps):
        run = self.catching(*steps)
        time.sleep(0.2)
        for number in CAUGHT:
            send(run, number)
        self.assertEqual(self.received(run), sorted(CAUGHT))
        self.assertEqual(run.status, 0)

    @staticmethod
    def to_every_process(run, number):
        for pid in run.pid, *children(run.pid):
            os.kill(pid, number)

    def test_to_the_launcher(self):
        self.assertEachOnce(lambda run, number: os.kill(run.pid, number))

    def test_to_the_group(self):
        self.assertEachOnce(lambda run, number: os.killpg(run.pid, number))

    def test_to_every_process(self):
        self.assertEachOnce(self.to_every_process)

    def test_to_a_program_that_has_left_the_group(self):
        self.assertEachOnce(lambda run, number: os.killpg(run.pid, number), "setsid", 0)
        self.assertEachOnce(self.to_every_process, "setsid", 0)

    def test_to_all_that_are_called_qprof(self):
        def send(run, number):
            for pid in run.pid, *children(run.pid):
                if b"qprof\0record" in Path(f"/proc/{pid}/cmdline").read_bytes() or \
                        Path(f"/proc/{pid}/comm").read_text() == "qprof\n":
                    os.kill(pid, number)

        self.assertEachOnce(send)

    def test_timeout_signals_both_its_child_and_the_group(self):
        run = self.catching(prefix=["timeout", "60"])
        os.kill(run.pid, signal.SIGALRM)
        run.wait_for_output("got")
        self.assertEqual(self.received(run, children(run.pid)[0]), [signal.SIGTERM])

    def test_real_time_signals_keep_their_number_and_value(self):
        harness.require("kill")
        run = self.catching()
        number = signal.SIGRTMIN + 1
        for _ in range(50):
            os.kill(run.pid, number)
            os.killpg(run.pid, number)
        self.execute(["kill", "-q", 42, "-s", number, run.pid])
        self.assertEqual(self.received(run), [number] * 101)
        self.assertIn(f"got {number} 42\n", run.stdout)

    def test_from_the_terminal(self):
        keyboard, terminal = os.openpty()
        self.addCleanup(os.close, terminal)
        run = self.catching(preexec_fn=lambda: os.open(os.ttyname(terminal), os.O_RDWR))
        os.write(keyboard, b"\x03")
        run.wait_for_output("got")
        os.close(keyboard)
        run.wait_for_output("got 1 ")
        self.assertEqual(self.received(run), [signal.SIGHUP, signal.SIGINT])

    def test_what_the_program_inherits(self):
        def prepare():
            for number in signal.SIGCHLD, signal.SIGHUP:
                signal.signal(number, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
            os.close(0)

        for command in (["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"],
                        ["cat", "/proc/self/limits"], ["ls", "/proc/self/fd"]):
            run = self.recorded(*command, options=["--no-stacks"], preexec_fn=prepare)
            self.assertEqual(run.stdout, self.execute(command, preexec_fn=prepare).stdout)
        run = self.recorded("cut", "-d", " ", "-f5,6", "/proc/self/stat")
        self.assertEqual(run.stdout, f"{run.pid} {run.pid}\n")


class Job(Case):
    """A process group in the test's own session, as a shell makes one, with pipes."""

    def job(self, way, *steps, **streams):
        self.directory = self.new_directory()
        job = subprocess.Popen([str(word) for word in self.command(way, *steps)],
                               cwd=self.directory, env=harness.environment(), bufsize=0,
                               preexec_fn=os.setpgrp, **{"stdout": subprocess.PIPE} | streams)
        self.addCleanup(job.stdout.close)
        self.addCleanup(job.wait)
        self.addCleanup(job.kill)
        job.program = int(job.stdout.readline().split()[1])
        self.signaller(job.program)
        return job

    def end(self, job):
        self.assertIsNone(job.poll())
        (self.directory / "go").touch()
        self.assertEqual(job.wait(20), 0)


class JobControl(Job):
    def test_the_launcher_stops_and_continues_with_the_program(self):
        job = self.job("recorded", "catch", int(signal.SIGCONT))
        for send in os.killpg, os.kill, lambda _, number: os.kill(job.program, number):
            for number in signal.SIGTSTP, signal.SIGTTIN:
                send(job.pid, number)
                event = harness.wait_until(
                    lambda: os.waitid(os.P_PID, job.pid, os.WSTOPPED | os.WNOHANG), "a stop", 20)
                self.assertEqual((event.si_status, is_stopped(job.program)), (number, True))
                send(job.pid, signal.SIGCONT)
                self.assertEqual(job.stdout.readline(), b"got %d 0\n" % signal.SIGCONT)
                harness.wait_until(lambda: not is_stopped(job.pid), "the launcher to go on", 20)
                time.sleep(0.1)
        self.end(job)
        self.assertEqual(job.stdout.read(), b"")

    def test_a_program_that_catches_the_stop_goes_on(self):
        job = self.job("recorded", "catch", int(signal.SIGTSTP))
        os.killpg(job.pid, signal.SIGTSTP)
        self.assertEqual(job.stdout.readline(), b"got %d 0\n" % signal.SIGTSTP)
        self.end(job)
        self.assertEqual(job.stdout.read(), b"")


class Descriptors(Job):
    def assertEnds(self, reader):
        self.assertTrue(select.select([reader], [], [], 10)[0], "no end of file")
        self.assertEqual(os.read(reader, 100), b"")

    def test_a_reader_sees_the_end_of_standard_output(self):
        for way in WAYS:
            job = self.job(way, "close", 1)
            self.assertEnds(job.stdout.fileno())
            self.end(job)

    def test_a_reader_sees_the_end_of_standard_error(self):
        for way in WAYS:
            for reader, writer in os.pipe(), [end.detach() for end in socket.socketpair()]:
                self.addCleanup(os.close, reader)
                job = self.job(way, "close", 2, stderr=writer)
                os.close(writer)
                self.assertEnds(reader)
                self.end(job)

    def test_a_writer_sees_that_nobody_reads(self):
        for way in WAYS:
            reader, writer = os.pipe()
            self.addCleanup(os.close, writer)
            job = self.job(way, "close", 0, "close", reader, stdin=reader, pass_fds=[reader])
            os.close(reader)
            self.assertRaises(BrokenPipeError, os.write, writer, b"x")
            self.end(job)

    def test_the_last_word_reaches_a_pipe(self):
        run = self.execute(["sh", "-c", '"$0" record sleep 0.3 2>&1 | cat', harness.QPROF])
        self.assertIn("wrote the profile", run.stdout)

    def test_only_the_program_keeps_the_directory(self):
        job = self.job("recorded")
        others = {job.pid, *children(job.pid)} - {job.program}
        harness.wait_until(lambda: {os.readlink(f"/proc/{pid}/cwd") for pid in others} == {"/"},
                           "qprof's processes to leave", 10)
        self.end(job)
