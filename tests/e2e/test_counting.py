"""Counting only the calls that are left after inlining, and the flags that a report prints."""

import platform
import re
import shlex

import harness

CALLS = "basics/calls.c"
ACCESSORS = "basics/accessors.cpp"
GPROF_FLAGS = ["-pg", "-mfentry"] if platform.machine() == "x86_64" else ["-pg"]


def callers(run, callee):
    names = [function["name"] for function in run.profile["functions"]]
    return {names[caller] if caller >= 0 else None: calls
            for caller, index, calls in run.profile["stages"][0]["arcs"] if names[index] == callee}


def counted(run):
    return {row["name"]: row["calls"] for row in run.summary["functions"] if row["calls"]}


class Counting(harness.Case):
    def build(self, source, *flags, compiler="gcc"):
        found = self.execute(["pkg-config", "--cflags", "--libs", f"qprof-{compiler}"],
                             env={"PKG_CONFIG_PATH": harness.BUILD / "lib" / "pkgconfig"})
        return harness.build(source, compiler=compiler, flags=[*shlex.split(found.stdout), *flags])

    def test_counts_and_callers(self):
        for compiler, *flags in (["gcc"], ["gcc", "-flto"], ["gcc", "-no-pie", "-fno-pie"],
                                 ["clang"]):
            with self.subTest(compiler=compiler, flags=flags):
                run = self.linked(self.build(CALLS, *flags, compiler=compiler))
                self.assertEqual(callers(run, "leaf"), {"caller": 2000, "descend": 10000})
                self.assertEqual(callers(run, "main"), {None: 1})
                self.assertNotIn("inlined", counted(run))
                self.assertEqual(run.summary.object("tally_lock")["acquisitions"], 2000)
                self.assertEqual([path.name for path in run.directory.iterdir()], ["profile.json"])

    def test_arguments_survive(self):
        program = self.build("basics/entries.c")
        run = self.linked(program)
        self.assertEqual(callers(run, "mixed"), {"call_all": 6000})
        self.assertEqual(callers(run, "step"), {"call_often": 7000000})
        self.assertEqual(callers(run, "nested"), {"host": 60})
        self.assertEqual(self.linked(program, env={"QPROF_ENABLE": 0}).stdout, "counted\n")

    def test_the_spelling_of_gprof(self):
        run = self.linked(harness.build(CALLS, linked=True, instrumented=False, flags=GPROF_FLAGS))
        self.assertEqual(counted(run)["leaf"], 12000)

    def test_beside_the_hooks_no_call_counts_twice(self):
        run = self.linked(self.build(CALLS, "-finstrument-functions"))
        self.assertEqual(counted(run)["leaf"], 12000)

    def test_a_program_built_for_gprof_keeps_its_counts(self):
        harness.require("gprof")
        program = harness.build(CALLS, flags=GPROF_FLAGS)
        run = self.recorded(program)
        flat = self.execute(["gprof", "-bp", program, run.directory / "gmon.out"]).stdout
        self.assertRegex(flat, r" 1 .* run_together| \d{4,5} .* leaf")
        self.assertEqual(counted(run), {})

    def test_printed_flags_can_be_pasted_and_keep_what_matters(self):
        text = self.linked(ACCESSORS).dump()

        def rebuilt(pattern, instrumented):
            words = self.execute(["sh", "-c", f"printf '%s\n' {re.search(pattern, text)[0]}"])
            return self.linked(harness.build(ACCESSORS, linked=True, instrumented=instrumented,
                                             flags=words.stdout.split()))

        run = rebuilt(r"-finstrument-functions-exclude\S+( -\S+)*", instrumented=True)
        calls = counted(run)
        rounds = int(run.stdout)
        self.assertEqual(calls["Solver::relax_matrix"], rounds)
        self.assertEqual(calls["Solver::xor_and_mix"], rounds)
        # Older ones match a method's name without its class, and so keep counting it.
        if harness.compiler_version("gcc") >= 10:
            self.assertEqual({name for name in calls if calls[name] > rounds}, {"mix"})

        run = rebuilt(r"-fprofile( -\S+)*", instrumented=False)
        self.assertEqual(counted(run)["main"], 1)
        self.assertNotIn("hook_overhead", run.summary.warning_codes)
