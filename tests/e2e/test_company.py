"""qprof beside allocators, plug-ins, preloaded libraries, sanitizers, debuggers and limits."""

import ctypes.util
import resource
import shutil
import subprocess
import unittest

import harness
import unharmed
from unharmed import tally

# Each of malloc's further arenas takes 64 MB of addresses.
ONE_ARENA = {"MALLOC_ARENA_MAX": "1"}


def plugin(name, **options):
    return harness.build("unharmed/plugin.c", **options, flags=[
        "-shared", "-fPIC", f"-DPLUGIN_WORK={name}_work", f"-DPLUGIN_LOCK={name}_lock"])


def limit(which, amount):
    return lambda: resource.setrlimit(which, (amount, amount))


class Case(unharmed.Case):
    source = "company.c"

    def check_work(self, scenario="work", count=400, **options):
        for run in self.unharmed(scenario, **options):
            self.assertEqual(tally(run), count)
            self.assertWorked(run)
            self.assertTrue(run.summary["complete"])


class Libraries(Case):
    def check_allocator(self, name):
        library = ctypes.util.find_library(name) or self.skipTest(f"{name} is not installed")
        # A sanitized qprof has an allocator of its own.
        if not harness.SANITIZED:
            self.check_work("work_and_fork", 500, env={"LD_PRELOAD": library})
        self.check_work("work_and_fork", 500,
                        build={"flags": ["-Wl,--no-as-needed", f"-l:{library}"]})

    def test_jemalloc(self):
        self.check_allocator("jemalloc")

    def test_tcmalloc(self):
        self.check_allocator("tcmalloc_minimal")

    def test_libraries_that_take_turns_keep_their_own_counts(self):
        plugins = {"FIRST": plugin("one", instrumented=True),
                   "SECOND": plugin("two", instrumented=True)}
        for run in self.unharmed("plugins", env=plugins):
            self.assertEqual(run.stdout, "1\n")
            for name, count in ("one", 600), ("two", 1500):
                self.assertEqual(run.summary.function(f"{name}_work")["calls"], count)
                self.assertEqual(run.summary.object(f"{name}_lock")["acquisitions"], count)
            self.assertEqual(run.profile["warnings"], [])

    @unittest.skipIf(harness.SANITIZED, "a sanitized sampler cannot run under a memory limit")
    def test_libraries_are_told_apart_under_a_memory_limit(self):
        for run in self.unharmed("plugins", env={"FIRST": plugin("one"), "SECOND": plugin("two")},
                                 preexec_fn=limit(resource.RLIMIT_AS, 1 << 32)):
            self.assertEqual(run.summary.object("one_lock")["acquisitions"], 600)

    def test_dlopen_searches_the_callers_path_and_dlerror_is_kept(self):
        library = plugin("one")
        for run in self.unharmed("plugin_by_name", env={"FIRST": library.name},
                                 build={"flags": [f"-Wl,-rpath,{library.parent}"]}):
            self.assertEqual(run.stdout, "1\n")
            self.assertEqual(run.summary.object("one_lock")["acquisitions"], 1)

    def test_locks_before_constructors_and_in_the_last_destructor(self):
        early = harness.build("unharmed/early.c", flags=["-shared", "-fPIC"])
        flags = ["-DLOCK_BEFORE_CONSTRUCTORS", "-Wl,--no-as-needed", early]
        for run in self.unharmed("idle", build={"flags": flags}):
            self.assertEqual(run.stdout, "constructed\n0\ndestroyed\n")
            self.assertEqual(tally(run), 1000)

    def test_an_existing_preload_stays(self):
        early = harness.build("unharmed/early.c", flags=["-shared", "-fPIC"])
        for way in unharmed.WAYS:
            run = self.execute(self.command(way, "work"), env={"LD_PRELOAD": early})
            # qprof record is a program too, and runs the library's constructor and destructor.
            self.assertIn("constructed\n0\ndestroyed\n", run.stdout)
            self.assertEqual(tally(run), 1400)

    def test_a_static_program_is_watched_from_outside(self):
        run = self.execute(self.command("recorded", "work", flags=["-static"]))
        self.assertEqual(run.stdout, "0\n")
        self.assertIn("not_loaded", run.summary.warning_codes)


class Tools(Case):
    def test_address_sanitizer(self):
        self.check_work(build={"flags": ["-fsanitize=address"]}, env={"ASAN_OPTIONS": ""})

    def test_thread_sanitizer(self):
        build = {"flags": ["-fsanitize=thread"]}
        if self.execute(self.command("plain", "idle", **build), status=None).status != 0:
            self.skipTest("ThreadSanitizer does not run on this kernel")
        self.check_work(build=build)
        for run in self.unharmed("strangers", build=build):
            self.assertWorked(run)

    def test_clangs_address_sanitizer(self):
        harness.require("clang")
        if subprocess.run(["clang", "-fsanitize=address", "-xc", "-", "-o", "/dev/null"],
                          input=b"int main(){}", capture_output=True).returncode:
            self.skipTest("clang's sanitizer runtime is not installed")
        self.check_work(build={"flags": ["-fsanitize=address"], "compiler": "clang"},
                        env={"ASAN_OPTIONS": ""})

    def test_gdb(self):
        harness.require("gdb")
        gdb = [shutil.which("gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off",
               "-ex", "break culprit", "-ex", "run", "-ex", "backtrace", "-ex", "continue",
               "--args"]
        for run in (self.execute([*gdb, *self.command("linked", "work")], timeout=30),
                    self.recorded(*gdb, *self.command("plain", "work"), timeout=30)):
            if "ptrace: Operation not permitted" in run.stderr:
                self.skipTest("ptrace is not allowed here")
            self.assertRegex(run.stdout, r"(?s)#0 +culprit .* work .*exited normally")
            self.assertNotIn("received signal", run.stdout)
            self.assertEqual(tally(run), 400)

    def test_valgrind_is_not_taken_for_another_program(self):
        harness.require("valgrind")
        if harness.SANITIZED:
            self.skipTest("the library is the same as in the plain build")
        program = harness.build(harness.ROOT / "bench" / "overhead" / "threads.c", linked=True)
        run = self.execute(["valgrind", "--quiet", "--tool=none", program, 1, 400], timeout=60)
        self.assertEqual([row["acquisitions"] for row in run.summary["objects"]
                          if row["kind"] == "semaphore"], [401])
        self.assertNotIn("not_loaded", run.summary.warning_codes)


class Limits(Case):
    def require_small_libraries(self):
        listing = self.execute([harness.QPROF], env={"LD_TRACE_LOADED_OBJECTS": 1})
        if "libicudata" in listing.stdout:
            self.skipTest("this hwloc brings ICU's 30 MB of data into the sampler")

    def test_mlockall(self):
        if self.execute(self.command("plain", "locked_in_memory"), status=None).stdout != "0\n":
            self.skipTest("too little memory may be locked")
        self.check_work("locked_in_memory", env=ONE_ARENA)

    @unittest.skipIf(harness.SANITIZED, "a sanitized sampler cannot run under a memory limit")
    def test_ulimit_v(self):
        self.require_small_libraries()
        self.check_work(env=ONE_ARENA, preexec_fn=limit(resource.RLIMIT_AS, 64 << 20))

    @unittest.skipIf(harness.SANITIZED, "a sanitized sampler cannot run under a memory limit")
    def test_ulimit_v_too_low_for_the_sampler(self):
        self.require_small_libraries()
        for megabytes in 10, 12, 16, 20, 24:
            limited = {"env": ONE_ARENA, "status": None,
                       "preexec_fn": limit(resource.RLIMIT_AS, megabytes << 20)}
            # A qprof that the loader refuses launches nothing, but a linked program still runs.
            loads = self.execute([harness.QPROF, "--version"], **limited).status == 0
            for way in unharmed.WAYS if loads else ["linked"]:
                run = self.execute(self.command(way, "work"), **limited)
                # qprof record says by its status that a profile is missing.
                self.assertIn(run.status, (0,) if way == "linked" else (0, 125))
                self.assertEqual(run.stdout, "0\n")
                self.assertTrue("qprof: " in run.stderr or tally(run) == 400
                                or unharmed.losses(run))

    def test_ulimit_f(self):
        self.check_work(preexec_fn=limit(resource.RLIMIT_FSIZE, 4 << 20))

    def test_ulimit_f_too_low_for_the_shared_memory(self):
        for way in unharmed.WAYS:
            run = self.execute(self.command(way, "work"),
                               preexec_fn=limit(resource.RLIMIT_FSIZE, 64 << 10))
            self.assertEqual(run.stdout, "0\n")
            self.assertIn("ulimit -f", run.stderr)

    def test_no_timers_to_be_had(self):
        for run in self.unharmed("work", preexec_fn=limit(resource.RLIMIT_SIGPENDING, 0)):
            self.assertEqual(tally(run), 400)
            self.assertEqual(unharmed.losses(run), {"timers": 5})
