"""qprof.h, and the allocation wrappers."""

import ctypes.util

import harness
import scenarios
from scenarios import events, objects

SOURCE = "waits/api.c"
HEADER = harness.ROOT / "lib" / "include" / "qprof.h"


class Header(scenarios.Case):
    def test_without_qprof(self):
        for flags in ([], ["-no-pie", "-fno-pie"], ["-static"], ["-DQPROF_DISABLE"]):
            run = self.execute([harness.build(SOURCE, flags=flags), "misuse"])
            self.assertEqual((run.stdout, list(run.directory.iterdir())), ("2\n", []))

    def test_recorded_without_pie(self):
        run = self.recorded(SOURCE, "names", flags=["-no-pie", "-fno-pie"])
        self.assertEqual(run.summary.object("shard")["acquisitions"], 30)

    def test_disabled(self):
        run = self.recorded(SOURCE, "names", flags=["-DQPROF_DISABLE"])
        self.assertEqual(run.summary.object("work_lock")["acquisitions"], 6)

    def test_strict_compilers_accept_it(self):
        uses = b'void use(int *p); void use(int *p) { qprof_name(p, "p"); qprof_count("n", *p); }\n'
        for compiler, language, *flags in (
                ("gcc", "c", "-std=c89"), ("clang", "c", "-std=c17"), ("g++", "c++", "-std=c++98"),
                ("clang++", "c++", "-Wold-style-cast", "-Wzero-as-null-pointer-constant"),
                ("g++", "c++", "-DQPROF_DISABLE")):
            harness.require(compiler)
            run = self.execute([compiler, *flags, "-Wall", "-Wextra", "-Wconversion", "-Wshadow",
                                "-pedantic", "-fsyntax-only", "-include", HEADER, "-x", language,
                                "-"], stdin=uses)
            self.assertEqual(run.stderr, "")


class Calls(scenarios.Case):
    def test_names(self):
        for run in self.runs(SOURCE, "names", 40):
            counts = {row["name"]: (row["kind"], row["acquisitions"])
                      for row in run.summary["objects"] if row["acquisitions"]}
            self.assertEqual(counts, {
                "shard": ("mutex", 30), "work_lock": ("mutex", 1), "renamed": ("mutex", 5),
                "unnamed": ("mutex", 4), "routes": ("rwlock", 1), "tickets": ("semaphore", 1)})
            self.assertEqual(run.summary.object("shard")["instances"], 3)
            self.assertEqual(run.summary.names("threads"), ['the "first" <thread>'])

    def test_misuse_is_harmless(self):
        for run in self.runs(SOURCE, "misuse", 2):
            self.assertEqual(run.summary.object("x" * 127)["acquisitions"], 1)

    def test_own_spinlock(self):
        for run in self.runs(SOURCE, "spinlock", 2):
            row = self.assertWaitedForCulprit(run, "user")
            self.assertEqual((row["name"], row["acquisitions"], row["contended"]),
                             ("own_lock", 2, 1))
            self.assertGreater(row["held_s"], scenarios.DELAY_S / 2)

    def test_own_queue(self):
        for run in self.runs(SOURCE, "queue", 2):
            row = self.assertWaitedForCulprit(run, "user")
            self.assertEqual((row["name"], row["contended"]), ("inbox", 1))
            self.assertEqual([row for row in objects(run, "poll")
                              if row["name"] != "step_reached"], [])
            self.assertEqual(sum(row["contended"] for row in objects(run, "semaphore")), 0)

    def test_stages_and_pauses(self):
        for run in self.runs(SOURCE, "stages", 215):
            counts = {stage["name"]: sum(site[2] for site in stage["sites"])
                      for stage in run.profile["stages"]}
            self.assertEqual(counts, {"": 1, "load": 10, "solve": 4})

    def test_events_and_triggers(self):
        for run in self.runs(SOURCE, "events", 2):
            self.assertEqual(events(run, "misses", "miss"), (10, 55))
            first, second, third = run.profile["triggers"]
            self.assertGreater(min(first, second - first, third - second), 4e6)


class Allocations(scenarios.Case):
    SOURCE = "waits/allocate.cpp"
    ROUNDS = 20000
    EXACT = {"QPROF_ALLOC_DIVISOR": 1}

    def check(self, run, tolerance=0):
        self.assertEqual(run.stdout.strip(), "2")
        for function, truth in (("with_malloc", (4, 400)), ("with_new", (3, 364))):
            for found, each_round in zip(events(run, "allocations", function), truth):
                self.assertAlmostEqual(found / self.ROUNDS / each_round, 1, delta=tolerance)
        self.assertEqual(events(run, "allocations", "one_large"), (1, 1 << 20))

    def test_recorded(self):
        self.check(self.recorded(self.SOURCE, options=["--events"], env=self.EXACT))

    def test_linked(self):
        self.check(self.linked(self.SOURCE, flags=["-lqprof-alloc"], env=self.EXACT))

    def test_thinned(self):
        # A quarter is over five standard deviations.
        self.check(self.recorded(self.SOURCE, options=["--events"]), tolerance=0.25)

    def test_off_by_default(self):
        self.assertEqual(events(self.recorded(self.SOURCE), "allocations", "with_malloc"), (0, 0))

    def test_jemalloc(self):
        if not ctypes.util.find_library("jemalloc"):
            self.skipTest("jemalloc is not installed")
        self.check(self.recorded(self.SOURCE, flags=["-l:libjemalloc.so.2"], options=["--events"],
                                 env=self.EXACT))
        self.check(self.recorded(self.SOURCE, options=["--events"],
                                 env=self.EXACT | {"LD_PRELOAD": "libjemalloc.so.2"}))

    def test_cpp_plugin_of_a_c_program(self):
        plugin = harness.build(self.SOURCE, flags=["-shared", "-fPIC"])
        self.check(self.recorded("openmp/host.c", "now", plugin, options=["--events"],
                                 env=self.EXACT))

    def test_bad_divisor(self):
        run = self.linked(self.SOURCE, flags=["-lqprof-alloc"], env={"QPROF_ALLOC_DIVISOR": "0"})
        self.assertEqual(run.stdout, "2\n")
        self.assertIn("QPROF_ALLOC_DIVISOR is not a number", run.stderr)
