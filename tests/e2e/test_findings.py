"""Findings, --what-if, ceilings and deadlocks, mostly on real runs."""

import json
import signal

import harness
import sketch

HANGS = "findings/hangs.c"
BACKENDS = "findings/backends.c"


def line_of(comment):
    lines = (harness.PROGRAMS / HANGS).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def figures(run):
    return {name: float(value) for name, value in map(str.split, run.stdout.splitlines())}


class Deadlocks(harness.Case):
    def hang(self, how, *, linked=False, ending=signal.SIGINT):
        program = harness.build(HANGS, linked=linked)
        run = self.start([program, how] if linked else [harness.QPROF, "record", program, how])
        run.wait_for_output("hung")
        run.process.send_signal(ending)
        return run.finish(None)

    def check_cycle(self, run, holders):
        """`holders` has, for each stuck function, the function that took the lock it wants."""
        (deadlock,) = run.summary["deadlocks"]
        waits = {wait["stuck_at"]["function"]: wait for wait in deadlock["waits"]}
        self.assertEqual(waits.keys(), holders.keys())
        for function, holder in holders.items():
            self.assertEqual(waits[function]["stuck_at"]["line"], line_of(f"{function} sticks"))
            if holder:
                self.assertEqual(waits[function]["taken_at"]["line"], line_of(f"{holder} takes"))
        return deadlock

    def test_two_mutexes_however_it_ends(self):
        for linked, ending in (False, signal.SIGINT), (True, signal.SIGINT), (True, signal.SIGKILL):
            with self.subTest(linked=linked, ending=ending):
                run = self.hang("mutexes", linked=linked, ending=ending)
                deadlock = self.check_cycle(run, {"transfer": "audit", "audit": "transfer"})
                self.assertCountEqual(deadlock["objects"], ["accounts_lock", "audit_lock"])
                lines = run.dump().splitlines()
                self.assertEqual(lines[2], "The program is deadlocked.")
                self.assertIn("Deadlock: a cycle of 2 threads", lines)

    def test_a_reader_and_a_writer(self):
        self.check_cycle(self.hang("rwlock"),
                         {"read_routes": "write_routes", "write_routes": "read_routes"})

    def test_a_join_under_a_lock(self):
        self.check_cycle(self.hang("join"), {"transfer": "shut_down", "shut_down": None})

    def test_a_thread_that_waits_for_itself(self):
        self.check_cycle(self.hang("relock"), {"relock": "relock"})

    def test_a_holder_that_exited(self):
        for linked in False, True:
            run = self.hang("exited", linked=linked, ending=signal.SIGTERM)
            deadlock = self.check_cycle(run, {"transfer": "forget"})
            self.assertNotEqual(deadlock["kind"], "cycle")
            self.assertIn("exited", run.dump())

    def test_a_slow_holder_is_named_but_is_no_deadlock(self):
        summary = self.hang("slow").summary
        self.assertEqual(summary["deadlocks"], [])
        self.assertRegex(summary["verdict"], "audit_lock .* which dawdle 1 holds")


class Predictions(harness.Case):
    def test_sleep_under_a_lock_and_its_ceiling(self):
        for run in self.both_ways(BACKENDS):
            finding = run.summary["findings"][0]
            self.assertEqual((finding["cause"], finding["object"], finding["function"]),
                             ("contention", "session_lock", "save_session"))
            self.assertIn("before the sleep in save_session", finding["hint"])
            bound = figures(run)["elapsed_s"] / figures(run)["held_s"]
            ceiling = run.summary.row("ceilings", object="session_lock")
            self.assertBetween(ceiling["max_speedup"] / bound, 0.8, 1.25)

    def test_what_if_against_the_changed_program(self):
        run = self.recorded(BACKENDS)
        for function in "save_session", "query_prices", "query_stock":
            changed = self.execute([harness.build(BACKENDS), function])
            measured = figures(run)["elapsed_s"] / figures(changed)["elapsed_s"]
            what_if = run.summarize("--what-if", f"{function}=2")["what_if"]
            with self.subTest(function):
                self.assertBetween(what_if["predicted_speedup"] / measured, 0.85, 1.15)

    def test_the_hypervisor_takes_less_from_a_shorter_run(self):
        profile = sketch.Sketch(cpus=2)
        for _ in range(10):
            for ms, doing in ((16, sketch.busy("work", "hot")), (4, sketch.busy("work", "cold")),
                              (5, sketch.ready("work", "hot"))):
                profile.add(ms, {"one": doing, "two": doing})
        cpus = [[cpu, 200 * sketch.MS, 0, 50 * sketch.MS, 0] for cpu in range(2)]
        path = self.new_directory() / "profile.json"
        path.write_text(json.dumps(
            profile.document() | {"intervals": [{"end_ns": 250 * sketch.MS, "cpus": cpus}]}))
        what_if = harness.summarize("--what-if", "cold=4", path)["what_if"]
        self.assertAlmostEqual(what_if["predicted_speedup"], 200 / 170, places=2)

    def test_a_server_with_few_requests_is_idle(self):
        summary = self.recorded(harness.ROOT / "bench/faults/idle_server.c").summary
        self.assertIn("idle, waiting for outside requests", summary["verdict"])
        # It may stall on a busy disk as it starts or prints. Its idle waits are worth over 10x.
        self.assertLess(max((finding["predicted_speedup"] for finding in summary["findings"]
                             if finding["cause"] != "no_cpu"), default=1), 1.5)
