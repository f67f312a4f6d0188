"""qprof record -p, and programs that cannot load libqprof."""

import os
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

import harness
from test_stacks import folded

SOURCE = "outside/attached.c"
READY, HANDOFF = 2, -2
NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
REFUSALS = {"shielded", "ptrace_scope", "ptrace_filtered", "perf_paranoid", "perf_filtered",
            "perf_missing"}


class Case(harness.Case):
    def serve(self, scenario, *arguments, flags=(), compiler="gcc", **options):
        program = harness.build(SOURCE, flags=flags, compiler=compiler)
        return self.serve_command([program, scenario, *arguments], **options)

    def serve_command(self, command, **options):
        server = self.start(command, **options)
        server.wait_for_output("ready")
        return server

    def attach(self, pid, duration="500ms", launcher=(), qprof=harness.QPROF, **options):
        return self.execute([*launcher, qprof, "record", "-p", pid, "--duration", duration],
                            **options)

    def begin_attached(self, pid):
        run = self.start([harness.QPROF, "record", "-p", pid])
        harness.wait_until(lambda: "Ctrl-C" in run.stderr or run.status is not None, "qprof")
        return run

    def allowed(self, run):
        """The run, unless this machine keeps something from it."""
        if refused := REFUSALS & set(run.summary.warning_codes):
            raise unittest.SkipTest(f"this machine refuses: {refused}")
        return run

    def watch(self, scenario, **options):
        server = self.serve(scenario, **options)
        run = self.attach(server.pid)
        server.kill()
        return self.allowed(run)

    def waits(self, run, name):
        """The snapshots' waits for the object: (waiter, awaited threads) -> seconds.

        What comes only of a lack of CPUs is left out.
        """
        profile, present, found = run.profile, {}, {}
        for duration_ns, _, *changes in profile["snapshots"]:
            for thread, activity, _, awaited in zip(*[iter(changes)] * 4):
                present[thread] = activity, awaited
            for thread, (activity, awaited) in present.items():
                if activity < 0 or awaited == HANDOFF:
                    continue
                state, _, _, index, *_ = profile["activities"][activity]
                if state == READY and awaited < 0:
                    continue
                if index >= 0 and profile["objects"][index]["name"].startswith(name):
                    key = thread, tuple(profile["thread_sets"][awaited]) if awaited >= 0 else ()
                    found[key] = found.get(key, 0) + duration_ns / 1e9
        return found

    def check_awaited(self, run, name, waiter, awaited):
        """Most of the waiting for the object is of one thread for another, by their names."""
        names = [thread["name"] for thread in run.profile["threads"]]
        waits = self.waits(run, name)
        right_s = sum(time_s for (thread, others), time_s in waits.items()
                      if names[thread].startswith(waiter) and len(others) == 1
                      and others[0] != thread and names[others[0]].startswith(awaited))
        self.assertGreater(right_s, max(0.02, 0.6 * sum(waits.values())), (names, waits))

    def causes(self, run):
        return {finding["cause"] for finding in run.summary["findings"]}

    def check_convoy(self, run):
        self.check_awaited(run, "ledger_lock", "post_entries", "post_entries")
        self.assertEqual(run.summary.object("ledger_lock")["kind"], "mutex")
        self.assertIn("post_entries;[mutex ledger_lock];update_ledger",
                      run.dump("--format", "folded"))
        contended = [(finding["object"], finding["function"])
                     for finding in run.summary["findings"] if finding["cause"] == "contention"]
        # A lock costs nothing while others take the CPUs.
        if contended or "no_cpu" not in self.causes(run):
            self.assertEqual(contended, [("ledger_lock", "update_ledger")])


@unittest.skipIf(harness.CPUS < 2, "needs two CPUs")
class Waits(Case):
    def test_a_mutex_has_its_name_and_holder(self):
        run = self.watch("convoy")
        self.check_convoy(run)
        self.assertIsNone(run.summary.object("ledger_lock")["acquisitions"])
        self.assertIn("attached", run.summary.warning_codes)
        self.assertEqual(run.summary.object("has_jobs")["kind"], "condition")
        self.assertEqual(sorted(group["name"] for group in run.profile["groups"]),
                         ["await_jobs", "main", "post_entries"])
        self.check_awaited(run, "join in run_pair", "main", "post_entries")

    def test_a_lock_on_the_heap_is_named_by_its_waiter(self):
        self.check_awaited(self.watch("heap_lock"), "mutex in post_entries (attached.c:",
                           "post_entries", "post_entries")

    def test_an_idle_pool_is_not_contention(self):
        run = self.watch("idle_pool")
        self.assertLessEqual(self.causes(run), {"serial", "no_cpu"})
        self.assertEqual({others for _, others in self.waits(run, "has_jobs")}, {()})

    def test_a_barrier_awaits_its_straggler(self):
        self.check_awaited(self.watch("barrier"), "step_barrier", "take_steps", "take_steps")

    def test_a_consumer_awaits_its_producer(self):
        run = self.watch("pipeline")
        self.check_awaited(run, "items", "consume", "produce")
        self.assertEqual(run.summary.object("items")["kind"], "semaphore")

    def test_a_spinner_awaits_the_holder(self):
        self.check_awaited(self.watch("spinlock"), "queue_lock", "spin_for", "spin_for")

    def test_a_deadlock_shows_at_once(self):
        server = self.serve("deadlock")
        run = self.begin_attached(server.pid)
        harness.wait_until(lambda: "deadlock" in run.stderr or "ptrace" in run.stderr, "the cycle")
        run.process.send_signal(signal.SIGINT)
        self.allowed(run.finish())
        self.assertIn("deadlocked", run.summary["verdict"])
        [cycle] = run.summary["deadlocks"]
        self.assertEqual({(wait["thread"], wait["object"]) for wait in cycle["waits"]},
                         {("transfer 1", "audit_lock"), ("audit 1", "ledger_lock")})


@unittest.skipIf(harness.CPUS < 2, "needs two CPUs")
class OpenMP(Case):
    def each_runtime(self, scenario):
        for compiler in ("gcc", "clang"):
            print(compiler)
            yield self.watch(scenario, flags=["-fopenmp"], compiler=compiler)

    def test_the_end_of_a_region(self):
        for run in self.each_runtime("uneven_region"):
            self.check_awaited(run, "end of uneven_region: omp parallel", "main", "OpenMP worker")
            self.assertRegex(run.dump("--format", "folded"),
                             r"uneven_region;\[thread OpenMP worker];uneven_region: omp parallel "
                             r"\(attached.c:\d+\);update_ledger")

    def test_a_critical_section(self):
        for run in self.each_runtime("critical"):
            self.check_awaited(run, "histogram", "", "")

    def test_workers_idle_in_a_serial_part(self):
        for run in self.each_runtime("serial_part"):
            self.check_awaited(run, "idle OpenMP workers", "OpenMP worker", "main")


class Sleeps(Case):
    def check_apart(self, run):
        calls = {"await_tick": "read", "await_reply": "recv", "back_off": "nanosleep",
                 "await_event": "syscall"}
        stacks = [stack for stack in folded(run, "wait") if not stack.endswith("[preempted]")]
        for caller, call in calls.items():
            own = [stack for stack in stacks if f";{caller};" in stack]
            self.assertTrue(own, stacks)
            for stack in own:
                self.assertRegex(stack, rf";{caller};(\w*{call}\w*;)+(\w*syscall_cancel\w*;)*\[")
                self.assertEqual("[sleep" in stack, caller == "back_off", stack)

    def test_calls_stay_apart_when_attached(self):
        self.check_apart(self.watch("sleeps"))

    def test_calls_stay_apart_when_preloaded(self):
        self.check_apart(self.recorded(SOURCE, "sleeps", "1"))


class Family(Case):
    # Another process's hold is read only while the waiter sleeps, and other load keeps it ready.
    exclusive = True

    def test_it_follows_workers_old_and_new(self):
        server = self.serve("family")
        run = self.begin_attached(server.pid)
        time.sleep(0.1)
        server.process.send_signal(signal.SIGUSR1)
        time.sleep(1)
        run.process.send_signal(signal.SIGTERM)
        self.allowed(run.finish())
        self.assertEqual([process["parent"] for process in run.profile["processes"]], [-1, 0, 0])
        self.assertIn("await_jobs 1", run.summary.names("threads"))
        self.check_awaited(run, "mutex in post_entries", "", "")


class Lifetime(Case):
    def test_the_duration_ends_it(self):
        server = self.serve("idle_pool", env={"OMP_NUM_THREADS": "3"})
        run = self.attach(server.pid, "300ms")
        self.assertIsNone(server.status)
        recorded = run.profile["run"]
        self.assertEqual((recorded["mode"], recorded["end"], recorded["command"][1:]),
                         ("attach", "detached", ["idle_pool"]))
        self.assertEqual(recorded["environment"], {"OMP_NUM_THREADS": "3"})
        self.assertBetween(recorded["wall_ns"], 0.25e9, 5e9)
        self.assertTrue(run.summary["complete"])

    def test_earlier_time_is_left_out(self):
        server = self.serve("undisturbed")
        time.sleep(1)
        run = self.attach(server.pid, "200ms")
        [thread] = run.profile["threads"]
        wall_ns = run.profile["run"]["wall_ns"]
        self.assertBetween(thread["user_ns"] + thread["system_ns"], 1, wall_ns)
        self.assertBetween(thread["voluntary_switches"], 1, 1.5 * wall_ns / 500_000)

    def test_the_programs_exit_ends_it(self):
        server = self.serve("exit_on_signal")
        run = self.begin_attached(server.pid)
        time.sleep(0.1)
        server.process.send_signal(signal.SIGUSR1)
        run.finish()
        self.assertEqual((run.profile["run"]["end"], run.profile["run"]["status"]), ("exit", 7))

    def test_it_follows_exec_and_libraries(self):
        plugins = [harness.build("outside/plugin.c",
                                 flags=["-shared", "-fPIC", "-Wl,--build-id", f"-DNAME={name}"])
                   for name in ("first_plugin", "other_plugin")]
        program = harness.build(SOURCE, flags=["-DPLUGINS", "-ldl"])
        server = self.serve_command(["sh", "-c", 'trap \'exec "$@"\' USR1; echo ready; '
                                     "while :; do sleep 0.01; done", "sh", program, "plugins", 60,
                                     *plugins])
        run = self.begin_attached(server.pid)
        server.process.send_signal(signal.SIGUSR1)
        harness.wait_until(lambda: server.stdout.count("ready") == 2, "the second program")
        server.process.send_signal(signal.SIGUSR1)
        self.allowed(run.finish())
        for name in ("first_plugin", "other_plugin"):
            self.assertBetween(run.summary.function(name)["total_busy_s"], 0.15, 0.45)

    def test_a_killed_qprof_leaves_no_trace(self):
        server = self.serve("undisturbed")

        def traces():
            status = Path(f"/proc/{server.pid}/status").read_text().splitlines()
            return (Path(f"/proc/{server.pid}/maps").read_text(),
                    os.listdir(f"/proc/{server.pid}/fd"),
                    [line for line in status if line.startswith(("Tracer", "SigCgt", "Threads"))])

        before = traces()
        run = self.begin_attached(server.pid)
        time.sleep(0.3)
        self.assertEqual(traces(), before)
        run.kill()
        time.sleep(0.05)
        self.assertEqual(traces(), before)
        self.assertIsNone(server.status)

    def test_a_deleted_program_keeps_its_names(self):
        copy = shutil.copy(harness.build(SOURCE), self.new_directory())
        server = self.serve_command([copy, "idle_pool"])
        os.unlink(copy)
        shutil.copy("/bin/true", copy)
        run = self.allowed(self.attach(server.pid, "300ms"))
        self.assertEqual(run.summary["functions"][0]["name"], "update_ledger")

    def test_a_container_has_its_own_files_and_ids(self):
        harness.require("mount")
        folder = self.new_directory()
        enter = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child"]
        harness.require("unshare")
        if subprocess.run([*enter, "true"], check=False).returncode or harness.CPUS < 2:
            self.skipTest("needs namespaces and two CPUs")
        server = self.serve_command([
            *enter, "sh", "-c",
            'mount -t tmpfs none "$1" && cp "$2" "$1" && exec "$1/attached" convoy',
            "sh", folder, harness.build(SOURCE)])
        inner = int(Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text())
        self.assertEqual(list(folder.iterdir()), [])
        run = self.allowed(self.attach(inner))
        self.check_convoy(run)
        self.assertIn(f"{folder}/attached", [module["path"] for module in run.profile["modules"]])


class Refusals(Case):
    def refusing(self, call):
        return [harness.build("outside/refuse.c"), call]

    def for_nobody(self):
        """A folder that any user can use, with qprof and the program in it."""
        if os.geteuid() != 0:
            self.skipTest("only root can be another user")
        folder = self.new_directory()
        folder.chmod(0o777)
        return (folder, shutil.copy(harness.QPROF, folder),
                shutil.copy(harness.build(SOURCE), folder))

    def test_bad_requests(self):
        gone = self.execute(["true"]).pid
        for arguments, status, message in (
                ([gone], 125, f"there is no process {gone}"),
                (["12x"], 2, "--pid needs the number of a process"),
                ([gone, "true"], 2, "either --pid or a program"),
                ([gone, "--scale", "1,2"], 2, "--scale changes a program's CPUs")):
            run = self.execute([harness.QPROF, "record", "-p", *arguments], status=status)
            self.assertIn(message, run.stderr)
            self.assertEqual(list(run.directory.iterdir()), [])

    def test_someone_elses_process(self):
        folder, qprof, _ = self.for_nobody()
        server = self.serve("exit_on_signal")
        run = self.attach(server.pid, qprof=qprof, directory=folder, status=125, **AS_NOBODY)
        self.assertEqual(run.stderr, f"qprof: process {server.pid} belongs to user root; "
                         "run qprof as that user, or with sudo\n")

    def test_an_ordinary_user(self):
        folder, qprof, program = self.for_nobody()
        server = self.serve_command([program, "convoy"], **AS_NOBODY)
        self.check_convoy(self.allowed(
            self.attach(server.pid, qprof=qprof, directory=folder, **AS_NOBODY)))

    def test_a_process_that_is_not_dumpable(self):
        folder, qprof, program = self.for_nobody()
        server = self.serve_command([program, "shielded"], **AS_NOBODY)
        run = self.attach(server.pid, qprof=qprof, directory=folder, **AS_NOBODY)
        self.assertEqual(run.stderr.count("with sudo"), 1)
        self.assertEqual(REFUSALS & set(run.summary.warning_codes), {"shielded"})
        self.assertEqual(len(run.profile["threads"]), 4)
        self.assertLessEqual(self.causes(run), {"serial", "no_cpu"})

    def test_without_perf_events(self):
        run = self.attach(self.serve("convoy").pid, launcher=self.refusing("perf_event_open"))
        [line] = [line for line in run.stderr.splitlines() if "Running threads" in line]
        self.assertRegex(line, "--cap-add PERFMON|perf_event_paranoid=2")
        if "ptrace_scope" not in run.summary.warning_codes:
            self.check_awaited(run, "ledger_lock", "post_entries", "post_entries")

    def test_without_ptrace(self):
        run = self.attach(self.serve("idle_pool").pid, launcher=self.refusing("process_vm_readv"))
        [line] = [line for line in run.stderr.splitlines() if "Sleeping threads" in line]
        self.assertRegex(line, "--cap-add SYS_PTRACE|ptrace_scope=0")
        self.assertLessEqual(self.causes(run), {"serial", "no_cpu"})
        if "Running threads" not in run.stderr:
            self.assertEqual(run.summary["functions"][0]["name"], "update_ledger")


@unittest.skipIf(harness.CPUS < 2, "needs two CPUs")
class Static(Case):
    def test_glibc(self):
        run = self.allowed(self.recorded(SOURCE, "convoy", "1", flags=["-static"]))
        self.check_convoy(run)
        self.assertIn("not_loaded", run.summary.warning_codes)

    def test_glibc_without_perf_events(self):
        run = self.execute([harness.build("outside/refuse.c"), "perf_event_open", harness.QPROF,
                            "record", harness.build(SOURCE, flags=["-static"]), "convoy", "1"])
        self.check_awaited(run, "ledger_lock", "post_entries", "post_entries")
        self.assertTrue({"perf_filtered", "perf_paranoid"} & set(run.summary.warning_codes))

    def test_musl(self):
        harness.require("musl-gcc")
        program = self.new_directory() / "attached"
        self.execute(["musl-gcc", "-O2", "-g", "-static", harness.PROGRAMS / SOURCE, "-o", program])
        self.check_convoy(self.allowed(self.recorded(program, "convoy", "1")))

    def test_go(self):
        harness.require("go")
        program = self.new_directory() / "serial"
        self.execute(["go", "build", "-o", program, harness.PROGRAMS / "outside" / "serial.go"],
                     env={"GOCACHE": harness.BUILD / "tests" / "go-cache"})
        run = self.allowed(self.recorded(program))
        self.assertIn("main.main;main.loadInput", run.dump("--format", "folded"))
        self.assertLessEqual(self.causes(run), {"serial", "no_cpu"})
        self.assertIn("idle Go threads", [row["name"] for row in run.profile["objects"]])
