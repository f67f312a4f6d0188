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
HIDDEN_LOCK, CHILD = 6, 7
TASK, CHUNK = range(2)
WORKER = "main", spawned("worker"), "work"


class Counts(harness.Case):
    def test_a_nested_team_is_started_each_time(self):
        harness.require("gcc")
        run = self.recorded("findings/nested.c", flags=["-fopenmp"], compiler="gcc",
                            env={"OMP_WAIT_POLICY": "passive"})
        finding = run.summary.row("findings", cause="granularity")
        self.assertIn("nested region", finding["title"])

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
    def summarize(self, drawing, *system_functions, options=(), **changes):
        drawing.roles.update(dict.fromkeys(system_functions, "system"))
        document = {**drawing.document(), "version": 2}
        for table, fields in changes.items():
            for row in document[table]:
                row.update(fields)
        path = self.new_directory() / "profile.json"
        path.write_text(json.dumps(document))
        return harness.summarize(*options, path)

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

    def test_threads_of_one_kind_may_be_producer_and_consumer(self):
        drawing = Sketch(cpus=2)
        drawing.kinds["queue"] = sketch.CONDITION
        working = busy(*WORKER, "handle")
        drawing.add(1, {"main": busy("main")})
        for _ in range(50):
            drawing.add(4, {"w1": working, "w2": sketch.waiting("queue", *WORKER, on="w1")})
            drawing.add(2, {"w1": working, "w2": working})
        finding = self.summarize(drawing, threads={"group": 0})["findings"][0]
        self.assertEqual((finding["cause"], finding["function"]), ("imbalance", "handle"))

    def children(self, life_ms):
        """A parent waits for each of 200 children, of which only start-up takes time."""
        drawing = Sketch(cpus=2)
        drawing.roles["wait4"] = "system"
        for _ in range(200):
            drawing.add(1, {"main": busy("main", "prepare")})
            drawing.add(3, {"main": Doing(BLOCKED, CHILD, ("main", "run_tool", "wait4"))})
        document = {**drawing.document(), "version": 2}
        document["processes"] += [
            {"pid": 200 + index, "name": "tool", "parent": 0, "start_ns": 4 * index * sketch.MS,
             "end_ns": (4 * index + life_ms) * sketch.MS} for index in range(200)]
        path = self.new_directory() / "profile.json"
        path.write_text(json.dumps(document))
        return harness.summarize(path)

    def test_brief_processes(self):
        self.check_first(self.children(life_ms=1), "granularity", None, "run_tool", 4)
        self.assertEqual(self.children(life_ms=3)["ledger"]["lost_s"]["granularity"], 0)

    def test_threads_that_wake_late_are_no_stragglers(self):
        drawing = Sketch(cpus=2)
        drawing.kinds["step"] = sketch.BARRIER
        for one, two in [("one", "two"), ("two", "one")] * 50:
            drawing.add(3, dict.fromkeys([one, two],
                                         sketch.waiting("step", *WORKER, on=sketch.HANDOFF)))
            drawing.add(1, {one: busy(*WORKER), two: sketch.waiting("step", *WORKER, on=one)})
        [finding] = self.summarize(drawing)["findings"]
        self.assertIn("meet too often", finding["title"])
        self.assertAlmostEqual(finding["predicted_speedup"], 8, delta=0.4)

    def turns(self, rounds):
        drawing = Sketch(cpus=2)
        drawing.kinds = dict.fromkeys(["full", "empty"], sketch.SEMAPHORE)
        encoder = "main", spawned("encoder"), "encoder"
        for _ in range(rounds):
            drawing.add(200 / rounds, {"main": busy("main", "decode"),
                                       "encoder": sketch.waiting("full", *encoder, on="main")})
            drawing.add(300 / rounds, {"main": sketch.waiting("empty", "main", on="encoder"),
                                       "encoder": busy(*encoder, "encode")})
        return self.summarize(drawing)

    def test_stages_that_take_many_turns_could_overlap(self):
        summary = self.turns(50)
        self.check_first(summary, "serial", None, "encode", 5 / 3)
        self.assertIn("encode and decode take turns", summary["findings"][0]["title"])
        self.check_first(self.turns(2), "serial", None, "encode", 5 / 3.5)

    def test_many_tasks_of_which_one_is_ready(self):
        task = "walk: omp task (app.c:9)"
        drawing = Sketch(cpus=2)
        drawing.roles[task] = "omp_task"
        drawing.kinds["end"] = sketch.OMP_BARRIER
        drawing.add(2, dict.fromkeys(["one", "two"], busy(*WORKER)))
        for one, two in [("one", "two"), ("two", "one")] * 50:
            drawing.add(2, {one: busy(*WORKER, task, "visit"),
                            two: sketch.waiting("end", *WORKER, on=one)})
        drawing.count("pieces", [drawing.functions[task], TASK, 100, 0])
        self.assertIn("run one at a time", self.summarize(drawing)["findings"][0]["title"])

    def test_two_semaphores_are_one_queue(self):
        drawing = Sketch(cpus=2)
        drawing.kinds = dict.fromkeys(["jobs", "room"], sketch.SEMAPHORE)
        for _ in range(200):
            drawing.add(1, {"one": busy(*WORKER, "make"), "two": busy(*WORKER, "use")})
            drawing.add(3, {"one": sketch.waiting("room", *WORKER, on=sketch.HANDOFF),
                            "two": sketch.waiting("jobs", *WORKER, on=sketch.HANDOFF)})
        for index in drawing.objects.values():
            drawing.wait_ns["", index] = [6000] * 100_000
        self.assertEqual([(row["cause"], round(row["predicted_speedup"]))
                          for row in self.summarize(drawing)["findings"]], [("granularity", 4)])

    def test_the_top_of_a_loop_may_be_seen_only_once(self):
        def sessions(how_many_work):
            names = [f"session {index}" for index in range(4)]
            top, deep = (Doing(BLOCKED, sketch.REQUEST, (*WORKER, *calls))
                         for calls in (["read_request"], ["update", "lock_row"]))
            drawing = Sketch(cpus=4).add(2, dict.fromkeys(names, top))
            for turn in range(200):
                workers = [names[turn % 4]] * how_many_work(turn)
                drawing.add(2, dict.fromkeys(names, deep)
                            | dict.fromkeys(workers, busy(*WORKER, "update")))
            return self.summarize(drawing)

        self.check_first(sessions(lambda _: 1), "contention", None, "lock_row", 4)
        # Waits that often leave nobody at work are for the outside.
        self.assertEqual(sessions(lambda turn: turn % 3 == 0)["findings"], [])

    def test_a_pool_keeps_the_work_of_threads_that_were_never_seen_at_it(self):
        pool = [f"server {index}" for index in range(40)]
        drawing = Sketch(cpus=2)
        drawing.kinds["has_job"] = sketch.CONDITION
        for turn in range(100):
            drawing.add(2, {"main": busy("main", "parse")}
                        | dict.fromkeys(pool, sketch.waiting("has_job", *WORKER, on="main"))
                        | ({pool[turn % 20]: busy(*WORKER, "serve")} if turn % 2 else {}))
        document = {**drawing.document(), "version": 2}
        for index, row in enumerate(document["threads"]):
            row.update(group=0 if index else -1, forced_switches=1,
                       user_ns=(100 * sketch.MS // len(pool) if index else 200 * sketch.MS))
        path = self.new_directory() / "profile.json"
        path.write_text(json.dumps(document))
        self.assertAlmostEqual(harness.summarize(path)["findings"][0]["predicted_speedup"],
                               2 * 200 / 300, delta=0.05)

    def test_an_idle_thread_belongs_with_those_that_were_started_with_it(self):
        def pool(starter, *calls):
            return "main", starter, spawned("serve"), "serve", *calls

        drawing = Sketch(cpus=2)
        drawing.kinds = dict.fromkeys(["reads", "blocks"], sketch.CONDITION)
        drawing.add(1, {"main": busy("main")})
        for turn in range(100):
            drawing.add(2, {
                "thread 1": busy(*pool("start_reader", "read_block")) if turn % 10 == 0
                else sketch.waiting("reads", *pool("start_reader"), on=sketch.NEVER),
                "thread 2": sketch.waiting("blocks", *pool("start_packers"), on="thread 3"),
                "thread 3": busy(*pool("start_packers", "pack_block"))})
        self.assertEqual(self.summarize(drawing)["findings"][0]["cause"], "imbalance")

    def pages(self, peak_bytes, stray_wait_ms=0):
        drawing = Sketch(cpus=2)
        if stray_wait_ms:
            drawing.add(stray_wait_ms,
                        dict.fromkeys(["one", "two"], Doing(BLOCKED, sketch.IO, (*WORKER, "log"))))
        for _ in range(50):
            drawing.add(3, dict.fromkeys(["one", "two"], busy(*WORKER, "serve")))
            drawing.add(1, dict.fromkeys(["one", "two"], busy(*WORKER, "serve", "munmap")))
        return self.summarize(
            drawing, "munmap", threads={"user_ns": 100 * sketch.MS, "system_ns": 100 * sketch.MS,
                                        "voluntary_switches": 10_000},
            processes={"faults": 1 << 18, "touched_bytes": 1 << 30, "peak_bytes": peak_bytes})

    def test_only_memory_that_is_touched_again_is_paging(self):
        self.check_first(self.pages(1 << 20), "paging", None, "serve", 2)
        self.assertEqual(self.pages(1 << 30)["findings"], [])

    def test_the_kernels_time_for_paging_is_not_that_of_a_stray_wait(self):
        gains = {row["cause"]: row["predicted_speedup"]
                 for row in self.pages(1 << 20, stray_wait_ms=6)["findings"]}
        self.assertGreater(gains["paging"], 1.85)
        self.assertLess(gains["io"], 1.05)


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
