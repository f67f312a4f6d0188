"""Whatever dies or fails, the program is unharmed and there is a profile or a message."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import struct
import unittest

import harness
import unharmed
from unharmed import NOBODY, WAYS, tally

SESSION_HEADER = (harness.ROOT / "lib" / "contract" / "session.h").read_text()
PROTOCOL = int(re.search(r"SESSION_PROTOCOL (\d+)", SESSION_HEADER)[1])
MESSAGES = re.findall(r"\tMESSAGE_(\w+),", SESSION_HEADER)


class Case(unharmed.Case):
    source = "faults.c"

    def paused(self, way, **options):
        """A run that waits for let_go(), with `run.sampler` and a function that signals it."""
        run = self.begin(self.command(way, "pauses"), **options)
        run.sampler = unharmed.sampler_of(run.program)
        run.signal_sampler = self.signaller(run.sampler)
        return run

    def assertLeavesOnly(self, run, *files):
        harness.wait_until(lambda: not unharmed.is_alive(run.sampler), "the sampler to end", 20)
        self.assertCountEqual(os.listdir(run.directory), files)


class ProgramDies(Case):
    def assertWhole(self, run, number):
        self.assertEqual(tally(run), 7)
        self.assertWorked(run)
        self.assertFalse(run.summary["complete"])
        self.assertIn((run.profile["run"]["end"], run.profile["run"]["status"]),
                      [("signal", number), ("died", None)])

    def test_crash_overflow_and_abort(self):
        for scenario, number in [("crashes", signal.SIGSEGV), ("aborts", signal.SIGABRT),
                                 ("overflows_its_stack", signal.SIGSEGV)]:
            for run in self.unharmed(scenario, status=-number):
                self.assertWhole(run, number)

    def test_the_previous_profile_is_never_read(self):
        for way in WAYS:
            directory = self.execute(self.command(way, "works")).directory
            run = self.execute(self.command(way, "aborts"), directory=directory,
                               status=-signal.SIGABRT)
            self.assertWhole(run, signal.SIGABRT)

    def test_signals_to_the_program_to_its_launcher_and_to_their_group(self):
        for way in WAYS:
            for number, send in [(signal.SIGKILL, lambda run, n: os.kill(run.program, n)),
                                 (signal.SIGTERM, lambda run, n: os.kill(run.pid, n)),
                                 (signal.SIGKILL, lambda run, n: os.killpg(run.pid, n))]:
                run = self.paused(way)
                send(run, number)
                self.assertWhole(run.finish(-number), number)
                self.assertLeavesOnly(run, "profile.json")

    def test_ctrl_c(self):
        for way in WAYS:
            keyboard, terminal = os.openpty()
            self.addCleanup(os.close, keyboard)
            self.addCleanup(os.close, terminal)

            def take_terminal():
                signal.signal(signal.SIGINT, signal.SIG_DFL)
                os.open(os.ttyname(terminal), os.O_RDWR)

            run = self.paused(way, preexec_fn=take_terminal)
            os.write(keyboard, b"\x03")
            self.assertWhole(run.finish(-signal.SIGINT), signal.SIGINT)
            self.assertLeavesOnly(run, "profile.json")

    def test_the_program_outlives_a_killed_launcher(self):
        run = self.paused("recorded")
        self.signaller(run.program)
        os.kill(run.pid, signal.SIGKILL)
        self.let_go(run.finish(-signal.SIGKILL))
        self.assertLeavesOnly(run, "profile.json", "go")
        self.assertEqual(tally(run), 10)
        self.assertTrue(run.summary["complete"])


class SamplerFails(Case):
    def test_a_scheduler_warns_and_then_kills_everything(self):
        for way in WAYS:
            run = self.paused(way)
            run.signal_sampler(signal.SIGTERM)
            harness.wait_until(run.profile_path.exists, "a checkpoint", 20)
            run.signal_sampler(signal.SIGKILL)
            run.kill()
            self.assertLeavesOnly(run, "profile.json", ".profile.json.run")
            self.assertEqual(tally(run), 7)
            self.assertIn("incomplete", run.summary.warning_codes)

    @unittest.skipIf(harness.SANITIZED, "it takes ten seconds, and once is enough")
    def test_the_periodic_checkpoint_survives_an_unannounced_kill(self):
        for run in [self.paused(way) for way in WAYS]:
            harness.wait_until(run.profile_path.exists, "a checkpoint", 30)
            run.signal_sampler(signal.SIGKILL)
            run.kill()
            self.assertLeavesOnly(run, "profile.json", ".profile.json.run")
            self.assertEqual(tally(run), 7)
            self.assertWorked(run)

    def test_stopped(self):
        runs = [self.paused(way) for way in WAYS]
        for run in runs:
            run.signal_sampler(signal.SIGSTOP)
            self.let_go(run)
        for run, status in zip(runs, (0, 125)):
            self.assertRegex(run.finish(status, 20).stderr, "^qprof: the sampler does not answer")
            run.signal_sampler(signal.SIGCONT)
            self.assertLeavesOnly(run, "profile.json", "go")
            self.assertEqual(tally(run), 10)

    def test_missing(self):
        libraries = self.new_directory() / "lib"
        libraries.mkdir()
        shutil.copy(harness.LIBRARY, libraries)
        run = self.execute(self.command("linked", "works"), env={"LD_LIBRARY_PATH": libraries})
        self.assertEqual(run.stdout, "0\n")
        self.assertRegex(run.stderr, "^qprof: not profiling: .*bin/qprof\n$")

    def test_the_library_is_missing(self):
        run = self.execute([shutil.copy(harness.QPROF, self.new_directory()), "record", "true"],
                           status=125)
        self.assertRegex(run.stderr, "^qprof: cannot use .*libqprof")

    def test_no_proc(self):
        if harness.SANITIZED:
            self.skipTest("sanitizers need /proc")
        prefix = [*unharmed.unshare("--mount"), "sh", "-c",
                  'mount -t tmpfs -o size=64k none /proc && exec "$@"', "sh"]
        for run in self.unharmed("works", prefix=prefix):
            self.assertEqual(tally(run), 7)
            self.assertWorked(run)
            self.assertIn("no_proc", run.summary.warning_codes)


class Output(Case):
    def test_an_unwritable_output_is_reported_at_the_start(self):
        for path in "missing/profile.json", ".", "/proc/profile.json":
            run = self.begin(self.command("linked", "pauses"), env={"QPROF_OUTPUT": path})
            self.assertIn(f"cannot write {path}: ", run.stderr)
            self.let_go(run).finish()
            run = self.execute(self.command("recorded", "works"), env={"QPROF_OUTPUT": path},
                               status=125)
            self.assertIn(f"cannot write {path}: ", run.stderr)
            self.assertEqual((run.stdout, os.listdir(run.directory)), ("", []))

    def test_a_fifo_that_nobody_reads(self):
        fifo = self.new_directory() / "fifo"
        os.mkfifo(fifo)
        runs = [self.start(self.command(way, "works"), env={"QPROF_OUTPUT": fifo}) for way in WAYS]
        for run, status in zip(runs, (0, 125)):
            self.assertIn(f"cannot write {fifo}: Broken pipe", run.finish(status).stderr)

    def test_the_directory_is_removed_during_the_run(self):
        for way, status in zip(WAYS, (0, 125)):
            gone = self.new_directory()
            run = self.paused(way, env={"QPROF_OUTPUT": gone / "profile.json"})
            shutil.rmtree(gone)
            self.assertIn("No such file", self.let_go(run).finish(status).stderr)


class Scribbling(Case):
    def test_the_sampler_survives_and_its_profile_can_be_read(self):
        for seed in range(int(os.environ.get("SCRIBBLE_SEEDS", 4))):
            for way in WAYS:
                run = self.execute(self.command(way, "scribbles"), env={"SEED": seed}, timeout=30)
                self.assertEqual((run.stdout, run.stderr), ("0\n", ""), f"seed {seed}")
                self.assertEqual(json.loads(run.profile_path.read_bytes())["run"]["end"], "exit")
                self.assertLess(run.summary["wall_s"], 30)


@contextlib.contextmanager
def as_nobody():
    os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)


@unharmed.needs_root
class OtherUsers(Case):
    def new_socket(self):
        endpoint = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        endpoint.settimeout(20)
        self.addCleanup(endpoint.close)
        return endpoint

    def connect(self, name):
        connection = self.new_socket()
        connection.connect(f"\0{name}")
        return connection

    def test_the_sampler_itself_refuses_their_commands(self):
        for way in WAYS:
            run = self.paused(way)
            name = unharmed.session_of(run.program)
            for message in range(len(MESSAGES)):
                with as_nobody():
                    connection = self.connect(name)
                    connection.send(struct.pack("IIi16x", PROTOCOL, message, 0))
                self.assertIn(b"own user or root", connection.recv(1024))
            self.assertEqual(tally(self.let_go(run).finish()), 10)

    def test_their_silent_connections_do_not_cost_the_profile(self):
        run = self.begin(["prlimit", "--nofile=256", *self.command("linked", "pauses")])
        name = unharmed.session_of(run.program)
        with as_nobody():
            for _ in range(300):
                self.connect(name)
        self.assertEqual(tally(self.let_go(run).finish()), 10)

    def test_a_region_is_not_sent_to_their_socket(self):
        name = f"qprof-{os.urandom(8).hex()}"
        with as_nobody():
            listener = self.new_socket()
            listener.bind(f"\0{name}")
            listener.listen()
        self.execute(self.command("linked", "works"), env={"QPROF_SESSION": f"{name}:{0:016}:2:3"})
        with listener.accept()[0] as connection:
            self.assertEqual(connection.recv(1024), b"")

    def test_root_may_control_their_programs(self):
        directory = self.new_directory()
        directory.chmod(0o777)
        self.execute(["cp", "-a", harness.BUILD / "bin", harness.BUILD / "lib",
                      self.command("plain")[0], directory])
        owner = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "directory": directory}
        qprof = directory / "bin" / "qprof"
        run = self.begin([qprof, "record", "./faults", "pauses"], **owner)
        self.execute([qprof, "stop", run.program])
        self.assertEqual(tally(run), 7)
        self.execute([qprof, "start", run.program], **owner)
        self.assertEqual(tally(self.let_go(run).finish()), 10)
