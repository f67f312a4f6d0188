"""Each OpenMP construct gives the right result and is attributed alike on both runtimes."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import harness
import scenarios
from scenarios import DELAY_S, SURELY_WAITED_S, objects, regions, stacks_through

SURELY_WAITED_NS = SURELY_WAITED_S * 1e9


class Runtime:
    """The tests that every runtime must pass."""

    compiler = None
    flags = ["-fopenmp", "-latomic"]

    def openmp_runs(self, source, scenario, result, **env):
        return self.runs(f"openmp/{source}", scenario, result, compiler=self.compiler,
                         flags=self.flags, env={"OMP_NUM_THREADS": 2} | env)

    def check_wait(self, scenario, kind, part, *, name=None, acquisitions=None, **env):
        for run in self.openmp_runs("waits.c", scenario, 2, **env):
            row = self.assertWaitedForCulprit(run, kind)
            if name:
                self.assertEqual(row["name"], name)
            if acquisitions:
                self.assertEqual(row["acquisitions"], acquisitions)
            [region] = regions(run)
            self.assertEqual((region.executions, region.members), (1, 2))
            self.assertGreater(getattr(region, part), SURELY_WAITED_NS, region)
            self.assertGreater(region.work_ns, 0.95 * DELAY_S * 1e9, region)
            self.assertLessEqual(region.work_ns + region.lock_ns + region.task_ns, region.team_ns)
            # The scenario polls for its next step, as libomp does for its threads' start and end.
            others = [other["name"] for other in run.summary["objects"]
                      if other["kind"] != kind and not other["kind"].startswith("omp_")
                      and other["name"] != "step_reached"
                      and (other["kind"] != "poll" or other["wait_s"] > row["wait_s"] / 2)]
            self.assertEqual(others, [], "the runtime's own waits are counted too")

    def test_worker_waits_at_closing_barrier(self):
        self.check_wait("late_opener", "omp_barrier", "barrier_ns", acquisitions=2)

    def test_opener_waits_at_closing_barrier(self):
        self.check_wait("late_worker", "omp_barrier", "barrier_ns", OMP_WAIT_POLICY="passive")

    def test_barrier(self):
        self.check_wait("barrier", "omp_barrier", "barrier_ns", acquisitions=2)

    def test_end_of_loop(self):
        self.check_wait("loop", "omp_barrier", "barrier_ns", OMP_WAIT_POLICY="active")

    def test_end_of_sections(self):
        self.check_wait("sections", "omp_barrier", "barrier_ns")

    def test_copyprivate(self):
        self.check_wait("copyprivate", "omp_barrier", "barrier_ns")

    def test_critical(self):
        self.check_wait("critical", "omp_critical", "lock_ns", name="omp critical", acquisitions=2)

    def test_named_critical(self):
        self.check_wait("named_critical", "omp_critical", "lock_ns", name="ledger", acquisitions=2)

    def test_lock(self):
        self.check_wait("lock", "omp_lock", "lock_ns", name="simple_lock", acquisitions=2)

    def test_nest_lock(self):
        self.check_wait("nested_lock", "omp_lock", "lock_ns", name="nest_lock", acquisitions=4)

    def test_mutex_in_region(self):
        self.check_wait("mutex", "mutex", "lock_ns", name="plain_mutex", acquisitions=2)

    def test_ordered(self):
        self.check_wait("ordered", "omp_ordered", "lock_ns")

    def test_an_iteration_that_skips_ordered(self):
        self.check_wait("ordered_skipped", "omp_ordered", "lock_ns")

    def test_doacross(self):
        self.check_wait("doacross", "omp_doacross", "lock_ns")

    def test_taskwait(self):
        self.check_wait("taskwait", "omp_taskwait", "task_ns", acquisitions=1)

    def test_taskgroup(self):
        self.check_wait("taskgroup", "omp_taskwait", "task_ns", acquisitions=1)

    def test_undeferred_task_with_dependence(self):
        self.check_wait("dependence", "omp_taskwait", "task_ns")

    def test_taskloop(self):
        self.check_wait("taskloop", "omp_taskwait", "task_ns")

    def test_failed_test_is_no_wait(self):
        for run in self.openmp_runs("waits.c", "failed_test", 2):
            row = run.summary.object("simple_lock")
            self.assertEqual((row["acquisitions"], row["contended"]), (1, 0))
            self.assertGreater(run.summary.function("culprit")["self_busy_s"], DELAY_S / 2)

    def check_teams(self, scenario, result, executions, members, **env):
        for run in self.openmp_runs("teams.c", scenario, result, **env):
            table = regions(run)
            self.assertEqual(sum(region.executions for region in table), executions, table)
            self.assertEqual(sum(region.members for region in table), members, table)

    def test_combined_constructs(self):
        self.check_teams("combined", 10 * 5050, 10, 20)

    def require_openmp_5(self):
        if harness.compiler_version(self.compiler) < 11:
            self.skipTest("the compiler lacks parts of OpenMP 5")

    def test_task_data(self):
        self.require_openmp_5()
        self.check_teams("task_data", 7 + 1 + 200 + 5050, 2, 4)

    def test_region_that_is_not_parallel(self):
        self.check_teams("not_parallel", 1, 1, 1)

    def test_teams_of_several_pthreads(self):
        self.check_teams("from_pthreads", 80, 40, 80)

    def test_forked_child(self):
        self.check_teams("forking", 40, 20, 40)

    def test_league(self):
        self.require_openmp_5()
        for run in self.openmp_runs("teams.c", "league", 5050):
            self.assertTrue(any(region.name.startswith("league") for region in regions(run)))

    def test_nesting_beyond_the_limit_is_reported(self):
        for run in self.openmp_runs("teams.c", "too_deep", 100):
            self.assertEqual(sum(region.executions for region in regions(run)), 64)
            self.assertIn("openmp_bodies", [loss["code"] for loss in run.profile["losses"]])

    def test_counts_are_exact(self):
        for run in self.openmp_runs("teams.c", "repeated", 4000, OMP_WAIT_POLICY="passive"):
            [region] = regions(run)
            self.assertRegex(region.name, r"^repeated: omp parallel \(teams\.c:\d+\)$")
            self.assertEqual((region.executions, region.members), (1000, 2000))
            self.assertEqual(run.summary.object("tally")["acquisitions"], 2000)
            barriers = objects(run, "omp_barrier")
            self.assertEqual([row["acquisitions"] for row in barriers], [2000, 2000])
            self.assertLessEqual(sum(row["wait_s"] for row in barriers) * 1e9,
                                 region.barrier_ns * 1.001)

    def test_workers_continue_the_stack_of_nested_regions(self):
        for run in self.openmp_runs("teams.c", "nested", 4):
            self.assertEqual(sorted((region.executions, region.members) for region in regions(run)),
                             [(1, 2), (2, 4)])
            stacks = {re.sub(r" \(.*?\)", "", ";".join(names[names.index("nested"):]))
                      for names in stacks_through(run, "culprit")}
            self.assertEqual(stacks,
                             {"nested;nested: omp parallel;inner;inner: omp parallel;culprit"})

    def test_a_wait_at_the_end_of_a_region_is_no_cut_stack(self):
        for run in self.openmp_runs("teams.c", "late_workers", 100, OMP_WAIT_POLICY="passive"):
            self.assertLess(run.summary["trust"]["stacks"] - run.summary["trust"]["rooted_stacks"],
                            20)

    def test_idle_workers_are_not_busy(self):
        for run in self.openmp_runs("teams.c", "serial_phase", 6, OMP_WAIT_POLICY="active"):
            [worker] = [thread for thread in run.profile["threads"]
                        if run.profile["groups"][thread["group"]]["openmp"]]
            self.assertLess(worker["state_ns"][0], 1e9 * DELAY_S)
            [idle] = objects(run, "omp_idle")
            self.assertGreater(idle["spin_s"] + idle["blocked_s"] + idle["ready_s"], 2 * DELAY_S)

    def test_tasks_in_barriers_are_work(self):
        for run in self.openmp_runs("teams.c", "tasks_in_barriers", 4):
            [region] = regions(run)
            self.assertGreater(region.work_ns, 0.95 * 4 * DELAY_S * 1e9)
            self.assertGreater(run.summary.function("culprit")["self_busy_s"], 2 * DELAY_S)
            for names in stacks_through(run, "culprit"):
                self.assertRegex(names[-2], r"^tasks_in_barriers: omp task \(teams\.c:\d+\)$")

    def test_recursive_tasks_leave_no_frames(self):
        for run in self.openmp_runs("teams.c", "recursive_tasks", 6765):
            self.assertEqual(sum(row["acquisitions"] for row in objects(run, "omp_taskwait")),
                             10945)
            self.assertEqual({names[-2] for names in stacks_through(run, "culprit")},
                             {"recursive_tasks"})

    def test_cpp(self):
        for run in self.openmp_runs("objects.cpp", "", 500):
            self.assertEqual(run.summary.object("letters")["acquisitions"], 100)
            self.assertRegex(regions(run)[0].name, r"^Solver::solve: omp parallel")


class Gomp(Runtime, scenarios.Case):
    compiler = "gcc"

    def test_atomic_lock(self):
        for run in self.openmp_runs("teams.c", "atomic", 1000):
            self.assertEqual(run.summary.row("objects", kind="omp_atomic")["acquisitions"], 1000)

    def test_regions_of_old_compilers(self):
        self.check_teams("old_style", 42, 1, 2)

    def test_cancellation(self):
        # libomp 14 can hang in this by itself.
        self.check_teams("cancelled", 4, 2, 4, OMP_CANCELLATION="true")

    def test_fortran(self):
        for run in self.openmp_runs("fortran.f90", "", 300):
            self.assertEqual(sorted(row["acquisitions"] for row in objects(run, "omp_lock")),
                             [100, 200])
            self.assertEqual(run.summary.object("tally")["acquisitions"], 100)
            self.assertRegex(regions(run)[0].name, r": omp parallel \(fortran\.f90:\d+\)$")

    def test_binding_leaves_the_cpu_count(self):
        for run in self.openmp_runs("teams.c", "atomic", 1000, OMP_PROC_BIND="true"):
            self.assertEqual(len(run.profile["machine"]["allowed"]), harness.CPUS)


class Llvm(Runtime, scenarios.Case):
    compiler = "clang"

    def test_regions_with_a_condition_as_flang_opens_them(self):
        if b"__kmpc_fork_call_if" not in library_path("clang", "libomp.so.5").read_bytes():
            self.skipTest("libomp is older than 16")
        for run in self.openmp_runs("fork_if.c", "", 32):
            self.assertEqual({region.name.split(":")[0]: (region.executions, region.members)
                              for region in regions(run)}, {"first": (1, 2), "second": (2, 3)})


def library_path(compiler, name):
    harness.require(compiler)
    found = subprocess.check_output([compiler, f"-print-file-name={name}"], text=True)
    return Path(found.strip()).resolve()


class Loading(scenarios.Case):
    """Where the runtime comes from."""

    def plugin(self, compiler="gcc"):
        return harness.build("openmp/plugin.c", compiler=compiler,
                             flags=["-fopenmp", "-shared", "-fPIC"])

    def bundled_plugin(self, name):
        """As in a Python wheel: the plug-in needs its own copy of libgomp, under another name."""
        folder = self.new_directory()
        library = library_path("gcc", "libgomp.so.1").read_bytes()
        (folder / name).write_bytes(library.replace(b"libgomp.so.1\0", name.encode() + b"\0"))
        command = ["gcc", "-O2", "-g", "-fPIC", "-fopenmp", "-c"]
        self.execute([*command, harness.PROGRAMS / "openmp/plugin.c"], directory=folder)
        self.execute(["gcc", "-shared", "plugin.o", name, "-Wl,-rpath,$ORIGIN", "-o", "plugin.so"],
                     directory=folder)
        return folder / "plugin.so"

    def check_host(self, *arguments, executions):
        for run in self.both_ways("openmp/host.c", *arguments):
            self.assertEqual(run.stdout, "2" * executions)
            self.assertEqual(sum(region.members for region in regions(run)), 2 * executions)

    def test_plugin(self):
        self.check_host("now", self.plugin(), executions=1)

    def test_plugins_of_both_runtimes(self):
        self.check_host("now", self.plugin("clang"), "now", self.plugin(), executions=3)

    def test_bundled_copies(self):
        first, second = self.bundled_plugin("libgomp-a.so"), self.bundled_plugin("libgomp-b.so")
        for modes in (("now", "now"), ("lazy", "lazy"), ("global", "now"), ("now", "global")):
            with self.subTest(modes):
                self.check_host(modes[0], first, modes[1], second, executions=3)

    def test_every_linker_keeps_a_runtime(self):
        for linker in ("bfd", "gold", "lld"):
            if shutil.which(f"ld.{linker}"):
                run = self.linked("openmp/only_wrapped.c", flags=["-fopenmp", f"-fuse-ld={linker}"])
                self.assertEqual((run.stdout, regions(run)[0].members), ("2\n", 2))

    def test_libgomp_before_the_library_is_reported(self):
        program = harness.build("openmp/only_wrapped.c",
                                flags=["-fopenmp", "-lgomp", *harness.LINK_FLAGS])
        run = self.linked(program)
        self.assertEqual(run.stdout, "2\n")
        self.assertIn("openmp_bypassed", run.summary.warning_codes)

    def test_the_programs_own_tool_goes_first(self):
        tool = harness.build("openmp/other_tool.c", flags=["-shared", "-fPIC"])
        run = self.recorded("openmp/only_wrapped.c", compiler="clang", flags=["-fopenmp"],
                            env={"OMP_TOOL_LIBRARIES": tool})
        self.assertEqual(run.stdout, "tool\n2\n")
        self.assertIn("openmp_bypassed", run.summary.warning_codes)

    def test_gcc_program_on_the_llvm_runtime(self):
        runtime = library_path("clang", "libomp.so.5")
        if not runtime.exists():
            self.skipTest("libomp is not installed")
        folder = self.new_directory()
        os.symlink(runtime, folder / "libgomp.so.1")
        for scenario, kind in (("barrier", "omp_barrier"), ("named_critical", "omp_critical"),
                               ("ordered", "omp_ordered"), ("taskwait", "omp_taskwait")):
            run = self.recorded("openmp/waits.c", scenario, flags=Runtime.flags,
                                env={"LD_LIBRARY_PATH": folder})
            self.assertEqual(run.stdout, "2\n")
            self.assertWaitedForCulprit(run, kind)
            [region] = regions(run)
            self.assertRegex(region.name, f"^{scenario}: omp parallel")
