"""Libraries that come, go or are absent, and the loader's locks."""

import ctypes
import re

import harness
import scenarios
import unharmed

SHARED = ["-shared", "-fPIC"]
HOST = "../loading/host.c"


def library(source, *flags, **options):
    return harness.build(source, flags=[*SHARED, *flags], **options)


def plugins(*flags, **options):
    return {"FIRST": library("loading/plugin.c", "-DNAME=one", *flags, **options),
            "SECOND": library("loading/plugin.c", "-DNAME=two", *flags, **options)}


def acquisitions(run, pattern):
    return sum(row["acquisitions"] for row in run.summary["objects"]
               if re.search(pattern, row["name"]))


class Turns(unharmed.Case):
    source = HOST

    def assertCounted(self, run, **counts):
        for name, count in counts.items():
            # The condition wait takes the mutex a second time.
            for part, uses in ("mutex", 2), ("condition", 1), ("spinlock", 1), ("create", 1):
                self.assertEqual(acquisitions(run, f"{name}_{part}"), uses * count, (name, part))
        self.assertEqual(run.profile["warnings"], [])

    def test_counts_keep_their_names(self):
        for run in self.unharmed("take_turns", env=plugins(instrumented=True)):
            self.assertEqual(run.stdout, "1\n")
            self.assertCounted(run, one=4000, two=10000)
            self.assertEqual(unharmed.callers(run, "one_work"), {"plugin_count": 4000})
            self.assertEqual(unharmed.callers(run, "two_work"), {"plugin_count": 10000})
            self.assertEqual(unharmed.tally(run), 2000)

    def test_libraries_with_one_fixed_address_and_no_build_id(self):
        env = plugins("-Wl,-Ttext-segment=0x200000000,--build-id=none")
        for run in self.unharmed("take_turns", env=env):
            self.assertCounted(run, one=4000, two=10000)

    def test_on_two_threads(self):
        for run in self.unharmed("load_on_two_threads", env=plugins()):
            self.assertCounted(run, one=1500, two=1500)

    def test_a_forked_child(self):
        for run in self.unharmed("fork_between_turns", env=plugins()):
            self.assertCounted(run, one=201, two=20)

    def test_stacks_keep_their_names(self):
        for way, instrumented in (self.recorded, False), (self.linked, True):
            run = way("loading/host.c", "spin_in_turn", env=plugins(instrumented=instrumented))
            for name, user in ("one_spin", "use_first"), ("two_spin", "use_second"):
                users = {function for stack in scenarios.stacks_through(run, name)
                         for function in stack if function.startswith("use_")}
                self.assertEqual(users, {user})

    def test_generated_code_is_not_named_after_a_library_that_has_gone(self):
        run = self.recorded("loading/host.c", "generated_code_in_its_place", env=plugins())
        busiest = max(run.summary["functions"], key=lambda row: row["self_busy_s"])
        self.assertIn("perf-", busiest["module"])


class Locks(unharmed.Case):
    source = HOST

    def test_wrappers_need_neither_lock_and_keep_dlerror(self):
        env = plugins() | {"OPENMP": library("openmp/plugin.c", "-fopenmp"),
                           "STALL": library("loading/stall.c")}
        build = {"flags": ["-rdynamic"]}
        with_events = self.recorded("loading/host.c", "while_the_loader_is_locked", env=env,
                                    options=["--events"], **build)
        for run in with_events, *self.unharmed("while_the_loader_is_locked", env=env, build=build):
            self.assertEqual(run.stdout, "1\n")
            self.assertEqual(acquisitions(run, "one_spinlock"), 7)
            self.assertEqual(scenarios.regions(run)[0].members, 2)

    def test_dlclose(self):
        for run in self.unharmed("close_while_the_list_is_locked"):
            self.assertEqual(run.stdout, "0\n")

    def test_a_program_built_for_gprof_finds_a_late_runtime(self):
        run = self.recorded("openmp/host.c", "now", library("openmp/plugin.c", "-fopenmp"),
                            flags=["-pg", "-rdynamic"])
        self.assertEqual(run.stdout, "2")


class Probes(harness.Case):
    def alike(self, source, *arguments, flags=(), status=0):
        """Returns a linked run and a recorded one, which printed what a plain run does."""
        plain = self.execute([harness.build(source, flags=flags), *arguments], status=status)
        runs = list(self.both_ways(source, *arguments, flags=flags, status=status))
        self.assertEqual([run.stdout for run in runs], [plain.stdout] * 2)
        return runs

    def test_in_a_program(self):
        for flags in [], ["-no-pie", "-fno-pie"], ["-fuse-ld=gold"]:
            if "-fuse-ld=gold" in flags:
                harness.require("ld.gold")
            self.assertIn("MPI_Barrier 0 0", self.alike("loading/probes.c", flags=flags)[0].stdout)

    def test_in_a_library(self):
        probes = library("loading/probes.c")
        self.alike("openmp/host.c", "now", probes)
        self.alike("openmp/host.c", flags=["-Wl,--no-as-needed", probes])

    def test_for_a_library_that_is_partly_there(self):
        flags = ["-Wl,--no-as-needed,-z,now", library("loading/serial_mpi.c")]
        for run in self.alike("loading/probes.c", flags=flags):
            self.assertIn("MPI_Barrier 1 1\nMPI_Finalize 0 0", run.stdout)
            self.assertEqual(acquisitions(run, "MPI_Barrier"), 1)

    def test_a_plugin_that_lacks_its_library_does_not_load(self):
        caller = library("loading/serial_mpi.c", "-DCALLER")
        for run in self.alike("openmp/host.c", "now", caller, status=1):
            self.assertIn("undefined symbol: MPI_Barrier", run.stdout)

    def test_late_mpi_is_seen_however_it_is_bound(self):
        mpi = library("loading/serial_mpi.c")
        for mode, flags in ("lazy", []), ("now", ["-Wl,-z,now"]), ("lazy", ["-fno-plt"]):
            caller = library("loading/serial_mpi.c", "-DCALLER", mpi, *flags)
            for run in self.alike("openmp/host.c", mode, caller):
                self.assertEqual((run.stdout, acquisitions(run, "MPI_Barrier")), ("8", 1))

    def test_nothing_else_can_be_found_that_libc_lacks(self):
        table = self.execute(["readelf", "-W", "--dyn-syms", harness.LIBRARY]).stdout
        names = re.findall(r" DEFAULT +(?:\d+|ABS) ([\w.]+)(?:@@\S+)?$", table, re.MULTILINE)
        libc = ctypes.CDLL("libc.so.6")
        self.assertIn("pthread_create", names)
        for name in names:
            if not name.startswith(("qprof_", "GLIBC_", "QPROF_")):
                self.assertTrue(libc[name], name)


class Frames(harness.Case):
    def test_odd_frames_are_walked(self):
        for compiler in "gcc", "clang":
            for flags in [], ["-O0"]:
                run = self.recorded("loading/frames.c", "odd", compiler=compiler, flags=flags)
                [[_, context, *_]] = run.profile["stages"][0]["events"]
                self.assertEqual(scenarios.stack(run.profile, context)[-6:],
                                 ["main", "run_scenario", "odd", "realigned", "growing",
                                  "innermost"])

    def test_wrong_unwind_information_ends_the_walk(self):
        run = self.recorded("loading/frames.c", "wrong")
        self.assertEqual(run.stdout, "8\n")
        self.assertEqual(scenarios.events(run, "walks", "innermost"), (8, 8))
