"""Locks that no wrapper sees, small pieces of work, paging and stalled clients."""

import json
import socket
import sys
import threading
import time

import harness
import sketch
from sketch import BLOCKED, Doing, Sketch, busy, spawned

PIECES = "findings/pieces.c"
FAULTS = harness.ROOT / "bench/faults"
HIDDEN_LOCK = 6
TASK, CHUNK = range(2)
WORKER = "main", spawned("worker"), "work"


class Counts(harness.Case):
    def test_chunks_and_tasks(self):
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                harness.require(compiler)
                run = self.recorded(PIECES, flags=["-fopenmp"], compiler=compiler)
                self.assertEqual(run.stdout, "1650\n")
                self.assertCountEqual([row[1:] for row in run.profile["stages"][0]["pieces"]],
                                      [[CHUNK, 143, 1000], [CHUNK, 50, 100], [CHUNK, 50, 50],
                                       [TASK, 500, 0]])

    def test_futile_wakeups(self):
        profile = self.recorded(PIECES, "herd", flags=["-fopenmp"]).profile
        ((condition, location, count),) = profile["stages"][0]["futile_wakeups"]
        self.assertEqual(profile["objects"][condition]["name"], "changed")
        self.assertEqual(profile["functions"][profile["locations"][location][0]]["name"], "rouse")
        # A waiter that is slow to wait again seems to have done something.
        self.assertBetween(count, 400, 800)


class Drawn(harness.Case):
    def summarize(self, drawing, *system_functions, **changes):
        drawing.roles.update(dict.fromkeys(system_functions, "system"))
        document = {**drawing.document(), "version": 2}
        for table, fields in changes.items():
            for row in document[table]:
                row.update(fields)
        path = self.new_directory() / "profile.json"
        path.write_text(json.dumps(document))
        return harness.summarize(path)

    def check_first(self, summary, cause, name, function, speedup):
        finding = summary["findings"][0]
        self.assertEqual((finding["cause"], finding["object"], finding["function"]),
                         (cause, name, function))
        self.assertAlmostEqual(finding["predicted_speedup"], speedup, delta=0.05 * speedup)

    def test_the_lock_of_a_library_costs_its_waits_and_its_slow_path(self):
        drawing = Sketch(cpus=2)
        call = *WORKER, "parse", "malloc"
        for one, two in [("one", "two"), ("two", "one")] * 25:
            drawing.add(2, dict.fromkeys([one, two], busy(*WORKER, "parse")))
            drawing.add(2, {one: busy(*call, "__lll_lock_wake_private"),
                            two: Doing(BLOCKED, HIDDEN_LOCK, (*call, "__lll_lock_wait_private"))})
        summary = self.summarize(drawing, "malloc", "__lll_lock_wake_private",
                                 "__lll_lock_wait_private")
        # A quarter as much again as the slow path goes on moving what the lock guards.
        self.check_first(summary, "contention", "lock in malloc", "parse", 4 / (2 - 0.25))
        self.assertAlmostEqual(summary["effective_parallelism"], 1, places=2)

    def test_a_library_call_that_nobody_waits_in_is_work(self):
        drawing = Sketch(cpus=2).add(200, dict.fromkeys(["one", "two"], busy(*WORKER, "rand")))
        self.assertEqual(self.summarize(drawing, "rand")["findings"], [])

    def test_the_holder_is_in_the_function_that_never_has_two(self):
        drawing = Sketch(cpus=8)
        roles = [busy(*WORKER, "commit"), *[busy(*WORKER, "prepare")] * 3,
                 *[Doing(BLOCKED, HIDDEN_LOCK, (*WORKER, "flock"))] * 4]
        for turn in range(160):
            drawing.add(2, {f"worker {(turn + i) % 8}": doing for i, doing in enumerate(roles)})
        self.check_first(self.summarize(drawing, "flock"), "contention", "lock in flock",
                         "commit", 2)

    def regions(self, executions):
        region = "main", "step", spawned("OpenMP team"), "step: omp parallel (app.c:9)"
        drawing = Sketch(cpus=2)
        drawing.roles[region[-1]] = "omp_region"
        drawing.kinds["end"] = sketch.OMP_BARRIER
        for _ in range(50):
            drawing.add(1, dict.fromkeys(["one", "two"], busy(*region)))
            drawing.add(3, dict.fromkeys(["one", "two"],
                                         sketch.waiting("end", *region, state=sketch.SPINNING)))
        drawing.count("regions", [drawing.functions[region[-1]], executions, 200 * sketch.MS,
                                  2 * executions, 400 * sketch.MS, 100 * sketch.MS,
                                  300 * sketch.MS, 0, 0])
        return self.summarize(drawing)

    def test_waits_are_granularity_only_in_brief_regions(self):
        summary = self.regions(100_000)
        self.check_first(summary, "granularity", None, "step: omp parallel (app.c:9)", 4)
        self.assertIn("works for about 1.00 µs, and takes 3.00 µs more",
                      summary["findings"][0]["evidence"])
        self.assertEqual(self.regions(50)["ledger"]["lost_s"]["granularity"], 0)

    def pages(self, peak_bytes):
        drawing = Sketch(cpus=2)
        for _ in range(50):
            drawing.add(3, dict.fromkeys(["one", "two"], busy(*WORKER, "serve")))
            drawing.add(1, dict.fromkeys(["one", "two"], busy(*WORKER, "serve", "munmap")))
        return self.summarize(
            drawing, "munmap", threads={"user_ns": 100 * sketch.MS, "system_ns": 100 * sketch.MS},
            processes={"faults": 1 << 18, "touched_bytes": 1 << 30, "peak_bytes": peak_bytes})

    def test_only_memory_that_is_touched_again_is_paging(self):
        self.check_first(self.pages(1 << 20), "paging", None, "serve", 2)
        self.assertEqual(self.pages(1 << 30)["findings"], [])


class Recorded(harness.Case):
    def check(self, run, cause, function):
        """Other load on the machine may be the first finding."""
        self.assertIn((cause, function),
                      [(row["cause"], row["function"]) for row in run.summary["findings"]])

    def test_paging(self):
        self.check(self.recorded(FAULTS / "purged_cache.c"), "paging", "purge_slab")

    def test_brief_threads(self):
        self.check(self.recorded(FAULTS / "thread_per_request.c"), "granularity", "dispatch")

    def test_a_file_lock(self):
        row = self.recorded(FAULTS / "record_lock.c").summary["objects"][0]
        self.assertRegex(row["name"], "^lock on .*/records$")

    def test_the_lock_of_an_interpreter(self):
        run = self.execute([harness.QPROF, "record", sys.executable, "-c", """if True:
            import threading
            for _ in range(3):
                threading.Thread(target=lambda: sum(i for i in range(3_000_000))).start()"""])
        self.assertGreater(run.summary.object("Python's GIL")["wait_s"], 0)

    def converse(self, script, talk):
        """Profiles one end of a connection, while this process is the other."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            peer = threading.Thread(target=lambda: talk(listener.accept()[0]), daemon=True)
            peer.start()
            port = listener.getsockname()[1]
            run = self.execute([harness.QPROF, "record", sys.executable, "-c", f"""if True:
                import socket
                outward = socket.create_connection(("127.0.0.1", {port}))
                {script}
                while connection.recv(1):
                    connection.send(b"x")"""])
            peer.join()
        return run.summary["ledger"]["lost_s"]

    @staticmethod
    def dawdle(connection):
        with connection:
            for _ in range(20):
                time.sleep(0.02)
                connection.send(b"x")
                connection.recv(1)

    def test_a_client_waits_for_io_and_a_server_is_idle(self):
        lost_s = self.converse("connection = outward", self.dawdle)
        self.assertGreater(lost_s["io"], 0.2)

        def call_back(inward):
            with inward:
                self.dawdle(socket.create_connection(("127.0.0.1", int(inward.recv(9)))))

        lost_s = self.converse("server = socket.create_server(('127.0.0.1', 0)); "
                               "outward.send(b'%d' % server.getsockname()[1]); "
                               "connection = server.accept()[0]", call_back)
        self.assertGreater(lost_s["idle"], 0.2)
        self.assertLess(lost_s["io"], 0.1)
