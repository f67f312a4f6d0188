"""No profile is lost, and none is taken for another run's."""

import json
import os
import re
import signal

import harness
import unharmed
from harness import QPROF
from unharmed import WAYS, tally

FAILED = {"linked": 0, "recorded": 125}


class Case(unharmed.Case):
    source = "faults.c"

    def after_a_good_run(self):
        run = self.recorded("true")
        self.good = run.profile_path.read_bytes()
        return run.directory

    def assertOlder(self, path, why):
        self.assertEqual(path.read_bytes(), self.good)
        dump = harness.dump("--format", "json", path)
        self.assertRegex(dump.stderr, f"of an earlier run: .*{why}")
        self.assertIn("earlier_run", harness.Summary(json.loads(dump.stdout)).warning_codes)

    def assertCurrent(self, path):
        self.assertEqual(harness.dump(path).stderr, "")


class LastGoodProfile(Case):
    def test_while_the_next_run_goes_on(self):
        for way in WAYS:
            run = self.begin(self.command(way, "pauses"), directory=self.after_a_good_run())
            self.assertOlder(run.profile_path, "still going")
            self.execute([QPROF, "snapshot", run.program])
            self.assertCurrent(run.profile_path)
            self.assertEqual(tally(self.let_go(run).finish()), 10)
            self.assertCountEqual(os.listdir(run.directory), ["profile.json", "go"])

    def test_a_first_run_has_no_profile_yet(self):
        run = self.begin(self.command("linked", "pauses"))
        self.assertIn("still going", harness.dump(run.profile_path, status=1).stderr)

    def test_a_killed_sampler(self):
        for way in WAYS:
            run = self.begin(self.command(way, "pauses"), directory=self.after_a_good_run())
            sampler = unharmed.sampler_of(run.program)
            self.signaller(sampler)(signal.SIGKILL)
            harness.wait_until(lambda: not unharmed.is_alive(sampler), "the sampler to end")
            self.assertRegex(self.let_go(run).finish(FAILED[way]).stderr,
                             "^qprof: the sampler is gone.*\n$")
            self.assertOlder(run.profile_path, "failed")
            self.recorded("true", directory=run.directory)
            self.assertCurrent(run.profile_path)
            self.assertCountEqual(os.listdir(run.directory), ["profile.json", "go"])

    def test_a_full_disk(self):
        fill = "head -c 1000000 /dev/zero >disk/filler 2>/dev/null"
        during = f'"$@" & until [ -s disk/.profile.json.run ]; do sleep 0.01; done; {fill}'
        for way in WAYS:
            for steps in during, f'{fill}; "$@" & true':
                directory = self.after_a_good_run()
                script = f"""mkdir disk && mount -t tmpfs -o size=256k none disk || exit
                             mv profile.json disk; export QPROF_OUTPUT=disk/profile.json
                             {steps}; touch go; wait $!; echo "status $?"; cp -a disk copy"""
                run = self.execute([*unharmed.unshare("--mount"), "sh", "-c", script, "sh",
                                    *self.command(way, "pauses")], directory=directory)
                self.assertIn("cannot write disk/profile.json: No space left", run.stderr)
                self.assertIn(f"status {FAILED[way]}\n", run.stdout)
                self.assertCountEqual(os.listdir(directory / "copy"),
                                      ["filler", "profile.json", ".profile.json.run"])
                self.assertOlder(directory / "copy/profile.json", "failed")

    def test_a_failing_program_keeps_its_status(self):
        gone = self.new_directory()
        run = self.recorded("sh", "-c", 'rm -r "$0"; exit 7', gone, status=7,
                            options=["-o", gone / "profile.json"])
        self.assertIn("cannot write", run.stderr)

    def test_a_program_that_never_starts(self):
        script = self.new_directory() / "script"
        script.write_text("#!/no/such/interpreter\n")
        script.chmod(0o755)
        lacks_library = script.with_name("lacks_library")
        lacks_library.write_bytes(self.command("plain")[0].read_bytes()
                                  .replace(b"libc.so.6", b"libx.so.6"))
        lacks_library.chmod(0o755)
        for program in script, lacks_library:
            run = self.recorded(program, directory=self.after_a_good_run(), status=127)
            self.assertIn("no profile was written", run.stderr)
            self.assertEqual(run.profile_path.read_bytes(), self.good)
            self.assertEqual(os.listdir(run.directory), ["profile.json"])

    def test_a_checkpoint_with_nothing_in_it(self):
        run = self.begin(self.command("recorded", "pauses"), env={"QPROF_PAUSED": 1},
                         directory=self.after_a_good_run())
        self.signaller(unharmed.sampler_of(run.program))(signal.SIGTERM)
        self.execute([QPROF, "start", run.program])
        self.assertOlder(run.profile_path, "still going")

    def test_the_placeholder_of_the_first_release(self):
        placeholder = {"format": "qprof", "version": 1, "snapshots": [],
                       "run": {"command": ["app"], "wall_ns": 0, "end": "running"}}
        path = self.new_directory() / "profile.json"
        path.write_text(json.dumps(placeholder))
        self.assertIn("holds no data", harness.dump(path, status=1).stderr)


class OneOutput(Case):
    def test_runs_at_the_same_time(self):
        directory = self.new_directory()
        runs = [self.start(self.command(way, "pauses"), directory=directory) for way in WAYS * 3]
        for run in runs:
            run.wait_for_output("ready")
        self.let_go(runs[0])
        names = []
        for run in runs:
            moved = re.search(r"profile goes to (\S+)", run.finish().stderr)
            names.append(moved[1] if moved else "profile.json")
            profile = json.loads((directory / names[-1]).read_bytes())
            self.assertEqual(profile["processes"][0]["pid"], int(run.stdout.split()[1]))
        self.assertCountEqual(os.listdir(directory), [*names, "go"])

    def test_nested_runs_replace_no_other_file(self):
        directory = self.new_directory()
        (directory / "my out_2.json").write_text("mine")
        run = self.recorded(QPROF, "record", "true", options=["-o", "my out.json"],
                            directory=directory)
        self.assertEqual(re.findall("qprof-dump (.*)", run.stderr),
                         [r"my\ out_3.json", r"my\ out.json"])
        self.assertEqual(harness.summarize(directory / "my out_3.json")["command"], ["true"])
        self.assertEqual((directory / "my out_2.json").read_text(), "mine")

    def test_a_run_that_starts_while_another_is_ending(self):
        first = self.begin(self.command("recorded", "pauses"))
        signal_launcher = self.signaller(first.pid)
        signal_launcher(signal.SIGSTOP)
        self.let_go(first)
        harness.wait_until(lambda: not unharmed.is_alive(first.program), "the program to end")
        second = self.start([QPROF, "record", "true"], directory=first.directory)
        self.assertIn("qprof-dump profile_2.json", second.finish().stderr)
        signal_launcher(signal.SIGCONT)
        self.assertEqual(tally(first.finish()), 10)

    def test_a_run_straight_after_a_crash_takes_its_place(self):
        script = '"$0" aborts; "$0" works'
        run = self.execute(["sh", "-c", script, *self.command("linked")])
        self.assertEqual(os.listdir(run.directory), ["profile.json"])
        self.assertTrue(run.summary["complete"])

    def test_a_program_that_cleans_its_directory(self):
        run = self.recorded("find", ".", "-type", "f", "-delete")
        self.assertEqual(os.listdir(run.directory), ["profile.json"])
