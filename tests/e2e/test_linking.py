"""The ways of getting libqprof into a program."""

import re

import harness

SOURCE = harness.PROGRAMS / "basics" / "calls.c"
SEARCH = harness.LINK_FLAGS[:2]


class Linking(harness.Case):
    def compile_and_run(self, *arguments, compiler="gcc"):
        harness.require(compiler)
        directory = self.new_directory()
        self.execute([compiler, "-g", "-O1", "-D_GNU_SOURCE", "-finstrument-functions", *SEARCH,
                      *arguments, "-o", "app", "-pthread"], directory=directory)
        return self.execute(["./app"], directory=directory)

    def assert_profiled(self, run):
        self.assertEqual(run.summary.function("leaf")["calls"], 12000)
        self.assertEqual(run.summary.object("tally_lock")["acquisitions"], 2000)
        self.assertEqual(run.profile["warnings"], [])

    def test_anywhere_on_the_line(self):
        for arguments in (["-lqprof", SOURCE], [SOURCE, "-lqprof"], ["-flto", "-lqprof", SOURCE],
                          ["-flto", SOURCE, "-lqprof"], ["-no-pie", "-lqprof", SOURCE],
                          ["-fuse-ld=gold", "-Wl,--as-needed", "-lqprof", SOURCE]):
            with self.subTest(arguments=arguments):
                if "-fuse-ld=gold" in arguments:
                    harness.require("ld.gold")
                self.assert_profiled(self.compile_and_run(*arguments))

    def test_clang(self):
        self.assert_profiled(self.compile_and_run("-lqprof", SOURCE, compiler="clang"))

    def test_bypassed_wrappers_are_reported_with_the_remedy(self):
        run = self.compile_and_run(SOURCE, "-Wl,--no-as-needed", "-lc", "-lqprof")
        self.assertEqual(run.stdout, "counted\n")
        self.assertIn("hooks_bypassed", run.summary.warning_codes)
        warning = run.summary.row("warnings", code="wrappers_bypassed")
        self.assertIn("before -lc", warning["message"])

    def test_a_linked_program_under_record_is_profiled_once(self):
        self.assert_profiled(self.recorded(harness.build(SOURCE, linked=True)))

    def test_switched_off(self):
        run = self.linked(SOURCE, env={"QPROF_ENABLE": 0})
        self.assertEqual((run.stdout, list(run.directory.iterdir())), ("counted\n", []))

    def test_the_library_needs_only_libc(self):
        dynamic = self.execute(["readelf", "-d", harness.LIBRARY]).stdout
        needed = re.findall(r"NEEDED.*\[(.*)\]", dynamic)
        # Before glibc 2.34, libc comes in parts.
        self.assertEqual([name for name in needed
                          if not re.match(r"ld-|lib(pthread|dl|rt)\.", name)], ["libc.so.6"])
