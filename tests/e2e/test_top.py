"""qprof top, as plain frames and on a screen under tmux."""

import re
import shlex
import signal

import harness

LOCK_ROW = r"  (mutex|condition) "


class TopCase(harness.Case):
    def serve(self, *arguments):
        server = self.start([harness.build("top/server.c"), *arguments])
        server.wait_for_output("ready")
        return server


class Plain(TopCase):
    def top(self, *arguments, **options):
        return self.start([harness.QPROF, "top", *arguments], **options)

    def test_frames(self):
        server = self.serve(3)
        run = self.top("--interval=200ms", "--count", 8, server.pid, env={"COLUMNS": 70}).finish()
        frames = run.stdout.split(f"qprof top {server.pid} ")[1:]
        self.assertEqual(len(frames), 8)
        for pattern in (r"\d\.\d\d effective, \d\.\d\d nominal", r"CPU time  busy \d+%",
                        r"mutex ledger_lock", r"post_entries", r"\d+ clerk-1", r"idle\?]0;x\?"):
            self.assertRegex(frames[-1], pattern)
        self.assertNotIn("\033", run.stdout)
        self.assertLessEqual(max(map(len, run.stdout.splitlines())), 70)
        self.assertEqual(list(run.directory.iterdir()), [])
        self.assertIsNone(server.status)

    def test_deadlock(self):
        run = self.top(self.serve(0, "deadlock").pid)
        run.wait_for_output("Deadlock: a cycle of 2 threads")

    def test_ends_with_the_program_or_a_signal(self):
        server = self.serve(0)
        interrupted, outliving = self.top(server.pid), self.top(server.pid)
        for run in interrupted, outliving:
            run.wait_for_output("Threads")
        interrupted.process.send_signal(signal.SIGINT)
        self.assertNotIn("ENDED", interrupted.finish().stdout)
        server.kill()
        self.assertEqual(outliving.finish().stdout.count("ENDED"), 1)

    def test_ends_when_its_reader_does(self):
        script = 'set -o pipefail; "$0" top -d 100ms "$1" | head -1'
        run = self.execute(["bash", "-c", script, harness.QPROF, self.serve(0).pid])
        self.assertEqual((len(run.stdout.splitlines()), run.stderr), (1, ""))

    def test_bad_arguments(self):
        gone = self.execute(["true"]).pid
        for arguments, status, text in (([], 2, "which process?"), (["x"], 2, "'x' is not"),
                                        (["--count", 0, gone], 2, "--count needs"),
                                        (["--interval", "1ms", gone], 2, "--interval needs"),
                                        ([gone], 125, f"no process {gone}")):
            self.assertIn(text, self.top(*arguments).finish(status).stderr)


class Screen(TopCase):
    def setUp(self):
        harness.require("tmux")
        self.directory = self.new_directory()
        self.server = self.serve(40)
        script = (f"before=$(stty -g); {shlex.quote(str(harness.QPROF))} top -d 200ms "
                  f'{self.server.pid}; status=$?; [ "$before" = "$(stty -g)" ] && '
                  'echo "restored, status $status"; read line')
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "sh", "-c", "trap : INT; " + script)
        self.addCleanup(self.tmux, "kill-server")
        self.see("mutex ledger_lock")

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.directory / "tmux", *arguments]
        return self.execute(command, directory=self.directory).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def see(self, pattern):
        """Waits until the screen matches, and returns it."""
        def look():
            self.screen = self.tmux("capture-pane", "-p")
            return re.search(pattern, self.screen, re.MULTILINE)

        try:
            harness.wait_until(look, repr(pattern), timeout=30)
        except AssertionError as error:
            self.fail(f"{error} in\n{self.screen}")
        return self.screen

    def selected(self):
        """The row that is in reverse video."""
        row = re.search(r"\033\[[\d;]*7m(.*)", self.tmux("capture-pane", "-p", "-e"))
        return row[1] if row else ""

    def await_selection(self, pattern):
        harness.wait_until(lambda: re.search(pattern, self.selected()), f"{pattern} selected")

    def assert_restored(self):
        self.assertNotIn("Threads", self.see("restored, status 0"))
        self.assertEqual(self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}"), "0 1\n")

    def test_pause_sort_and_details(self):
        self.press("p")
        self.see(r"(?s)PAUSED.*Threads  \d+ of 32\+")
        # The cursor begins in the first list that has had rows: the findings or the locks.
        if not re.search(LOCK_ROW, self.selected()):
            self.press("Tab")
        self.await_selection(LOCK_ROW)
        self.press("s")
        self.see(r"▾waiters.*\n  condition has_work")
        self.see(r"Threads  \d+ of 43 ")
        self.press("Down")
        self.await_selection("mutex ledger_lock")
        self.press("Enter")
        self.assertNotIn("has_work", self.see(r"(?s)^Objects.*ledger_lock.*Esc back"))
        self.press("Left", "p")
        self.assertNotIn("PAUSED", self.see("p pause.*Enter details"))
        self.press("q")
        self.assert_restored()

    def test_resize(self):
        for width, height in (10, 3), (1, 1), (130, 50), (60, 20):
            self.tmux("resize-window", "-x", width, "-y", height)
            if width > 50:
                self.see(rf"\A(.*\n){{{height - 1}}}q quit")
                self.see(rf"^(?=Threads).{{{width}}}$")
        self.press("C-c")
        self.assert_restored()

    def test_save_never_overwrites_and_outlasts_the_program(self):
        earlier = self.directory / f"profile-{self.server.pid}.json"
        earlier.write_text("kept")
        self.server.kill()
        self.see("ENDED")
        self.press("w", "q")
        self.see(f"qprof-dump profile-{self.server.pid}_2.json")
        self.assert_restored()
        self.assertEqual(earlier.read_text(), "kept")
        summary = harness.summarize(earlier.with_name(f"{earlier.stem}_2.json"))
        self.assertGreater(summary.object("ledger_lock")["wait_s"], 0)
