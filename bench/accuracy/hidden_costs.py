"""Checks of the losses that only stacks and counts tell of: locks that no wrapper sees, small
pieces of work, paging, stalled clients, and processes that crowd each other."""

import contextlib
import functools
import os
import shutil
import socket
import statistics
import sys
import threading
import time
from collections.abc import Iterator

from bench.accuracy.findings import HEALTHY_SPEEDUP
from bench.accuracy.gains import POINTS, Expected, Tally, describe, judge
from bench.driver.suite import Check, Row
from bench.driver.workspace import (BENCH, Command, Environment, Json, Program, Unavailable,
                                    Workspace)

FAULTS = {
    "shared_random.c": Expected("contention", "lock in random", "shuffle_deck"),
    "shared_stream.c": Expected("contention", "lock in fprintf", "print_row"),
    "shared_arena.c": Expected("contention", "lock in [mf][ar][le][le]*", "renew_node"),
    "shared_pattern.c": Expected("contention", "lock in regexec", "match_line"),
    "record_lock.c": Expected("contention", "lock on */records", "update_record"),
    "index_lock.c": Expected("contention", "lock on */index.lock", "compress_entry"),
    "tbb_spin_lock.cpp": Expected("contention", "grid_lock", "deposit_charge"),
    "omp_small_critical.c": Expected("contention", "*total*", "run*"),
    "woken_pool.c": Expected("contention", "has_job", "add_job", title="*wakes all*"),
    "interpreter_lock.py": Expected("contention", "Python's GIL"),
    "Monitor.java": Expected("contention", "a Java monitor"),
    "small_jobs.c": Expected("granularity", "queue_lock", "*_job"),
    "omp_small_chunks.c": Expected("granularity", "-", "relax_edges*"),
    "omp_small_tasks.c": Expected("granularity", "-", "walk_list*"),
    "omp_deep_tasks.c": Expected("granularity", "-", "search*"),
    "omp_small_regions.c": Expected("granularity", "-", "blur_row*"),
    "brief_threads.cpp": Expected("granularity", "-", "filter_frames"),
    "thread_per_request.c": Expected("granularity", "-", "dispatch"),
    "mapped_scratch.c": Expected("paging", "-", "decode_request"),
    "large_temporary.cpp": Expected("paging", "-", "smooth_field*"),
    "trimmed_heap.c": Expected("paging", "-", "advance_mesh"),
    "purged_cache.c": Expected("paging", "-", "purge_slab"),
    "process_teams.c": Expected("oversubscription", "-", "fit_model*", title="*processes*"),
}
CLIENTS = {
    "blocking_client.c": (socket.AF_UNIX, Expected("io", "-", "fetch_price")),
    "polling_client.c": (socket.AF_INET, Expected("io", "-", "await_commit")),
    "reconnecting_client.c": (socket.AF_INET, Expected("io", "-", "download_tile")),
}
HIDDEN_CAUSES = "contention", "granularity", "paging", "io", "oversubscription"

tally = Tally()


def command_of(source: str, workspace: Workspace) -> Command:
    path = BENCH / "faults" / source
    if path.suffix == ".py":
        return [sys.executable, path]
    if path.suffix != ".java":
        return workspace.command(Program(f"faults/{source}"))
    if not shutil.which("javac"):
        raise Unavailable("Java is not installed")
    workspace.run(["javac", "-d", workspace.folder, path])
    return ["java", "-cp", workspace.folder, path.stem]


def no_false_alarm(label: str, summaries: list[Json]) -> Row:
    """What else a program has, such as an imbalance, is not for these checks to judge."""
    gains = sorted(max(((finding["predicted_speedup"], describe(finding))
                        for finding in summary["findings"] if finding["cause"] in HIDDEN_CAUSES),
                       default=(1.0, "no finding")) for summary in summaries)
    gain, finding = gains[len(gains) // 2]
    return Row(f"{label}: {finding}", f"{gain:.2f}x", "", f"at most {HEALTHY_SPEEDUP}x",
               gain <= HEALTHY_SPEEDUP)


def planted(source: str, expected: Expected, workspace: Workspace,
            environment: Environment = None) -> Iterator[Row]:
    faulty = command_of(source, workspace)
    run = functools.partial(workspace.run, environment=environment)
    speedups, before, after = [], [], []
    for _ in range(workspace.repeats):
        speedups.append(run(faulty).figures["elapsed_s"]
                        / run([*faulty, "fixed"]).figures["elapsed_s"])
        before.append(run([*workspace.record, *faulty]).summary)
        after.append(run([*workspace.record, *faulty, "fixed"]).summary)
    yield from judge("record", expected, before, statistics.median(speedups), POINTS, tally)
    yield no_false_alarm("fixed", after)


def reply(connection: socket.socket) -> None:
    with connection:
        while request := connection.recv(1):
            time.sleep(request[0] / 1000)
            connection.sendall(request)


def accept(listener: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while True:
            threading.Thread(target=reply, args=(listener.accept()[0],)).start()


@contextlib.contextmanager
def service(family: socket.AddressFamily) -> Iterator[Environment]:
    """The other end of faults/client.h."""
    name = f"qprof-service-{os.getpid()}"
    with socket.socket(family) as listener:
        listener.bind(f"\0{name}" if family == socket.AF_UNIX else ("127.0.0.1", 0))
        listener.listen()
        acceptor = threading.Thread(target=accept, args=(listener,))
        acceptor.start()
        try:
            yield {"SERVICE": name if family == socket.AF_UNIX else str(listener.getsockname()[1])}
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            acceptor.join()


def client(source: str, workspace: Workspace) -> Iterator[Row]:
    family, expected = CLIENTS[source]
    with service(family) as environment:
        yield from planted(source, expected, workspace, environment)


def stream(workspace: Workspace) -> Iterator[Row]:
    command = [*workspace.record, *command_of("omp_stream.c", workspace)]
    yield no_false_alarm("record", [workspace.run(command).summary
                                    for _ in range(workspace.repeats)])


def stem(source: str) -> str:
    return source.partition(".")[0].lower()


CHECKS: dict[str, Check] = {
    **{f"hidden/{stem(source)}": functools.partial(planted, source, expected)
       for source, expected in FAULTS.items()},
    **{f"hidden/{stem(source)}": functools.partial(client, source) for source in CLIENTS},
    "hidden/memory_bound": stream,
}
