"""What `qprof record` costs real programs, measured until 1% can be told or the time is up."""

import dataclasses
import functools
import re
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Optional

from bench.driver import postgres, workloads
from bench.driver.interval import interval, judged, ratio_interval
from bench.driver.suite import Check, Row
from bench.driver.workspace import (Command, Failure, Program, Run, Workspace, allowed_cpus,
                                    kernel_times)
from bench.overhead.compare import (PERF, PERF_LAUNCHER, PLAIN, RECORD, SETTINGS, interleave,
                                    ratio_rows)

LIMIT = 1.01
SHARE_OF_PERF = 0.5
WANTED_WIDTH = 0.01
WALL, CPU = "wall time", "CPU time"
# Both of its terms are from one run, so the machine's changing speed cancels.
OUTSIDE = "qprof's own processes"

Times = dict[str, float]
Rounds = dict[str, list[Times]]
# The launcher's run, and for a server the seconds that its load took.
Outcome = tuple[Run, Optional[float]]


def column(rounds: Rounds, name: str, clock: str) -> list[float]:
    return [times[clock] for times in rounds[name]]


def clock_rows(rounds: Rounds, clock: str) -> Iterator[Row]:
    samples = {name: column(rounds, name, clock) for name in rounds}
    for row in ratio_rows(samples, PLAIN, LIMIT):
        yield dataclasses.replace(row, what=f"{clock}: {row.what}")
    if PERF in rounds:
        excess = interval([(own - plain - SHARE_OF_PERF * (perf - plain)) / plain
                           for plain, own, perf
                           in zip(samples[PLAIN], samples[RECORD], samples[PERF])])
        yield judged(f"{clock}: beyond half of what perf adds", "", excess.format("+.1%"),
                     "at most 0", excess.is_at_most(0))


def compare(workspace: Workspace, launch: Callable[[Command], Outcome]) -> Iterator[Row]:
    """qprof's start and finish are counted. perf's are not: the start_finish check has them.
    Rounds end by the intervals' width, never by their verdict, which would bias it."""
    end_s = time.monotonic() + SETTINGS.patience_s

    @functools.cache
    def perf_start_finish_s() -> float:
        command = workspace.measured([*PERF_LAUNCHER,
                                      *workspace.command(Program("overhead/trivial.c"))])
        return statistics.median(kernel_times(workspace.run(command))["cpu_s"] for _ in range(3))

    def measure(launcher: Command) -> Times:
        run, load_s = launch(workspace.measured([*launcher, *workspace.measured([], "program")]))
        whole, program = kernel_times(run), kernel_times(run, "program")
        is_perf = launcher is PERF_LAUNCHER
        return {WALL: load_s or (program if is_perf else whole)["wall_s"],
                CPU: whole["cpu_s"] - (perf_start_finish_s() if is_perf else 0),
                OUTSIDE: whole["cpu_s"] / program["cpu_s"] - 1}

    def needs_more(rounds: Rounds) -> bool:
        return time.monotonic() < end_s and any(
            ratio_interval(column(rounds, RECORD, clock), column(rounds, PLAIN, clock)).width
            > WANTED_WIDTH for clock in (WALL, CPU))

    with workspace.scratch():
        measure([])  # fills the caches
    rounds = interleave(workspace, {
        PLAIN: lambda: measure([]),
        RECORD: lambda: measure(workspace.record),
        PERF: lambda: measure(PERF_LAUNCHER),
    }, slow_peer_rounds=workspace.repeats, needs_more=needs_more)
    yield Row("rounds", str(len(rounds[PLAIN])))
    for clock in WALL, CPU:
        yield from clock_rows(rounds, clock)
    yield Row(f"{CPU}: {OUTSIDE}", "", interval(column(rounds, RECORD, OUTSIDE)).format("+.2%"))


def batch(workload: Callable[[Workspace], Command], workspace: Workspace) -> Iterator[Row]:
    command = workload(workspace)
    return compare(workspace, lambda launcher: (workspace.run([*launcher, *command]), None))


def solver(workspace: Workspace) -> Command:
    return workspace.command(Program("overhead/solver.c", (1500 * len(allowed_cpus()),)))


def memcached(workspace: Workspace) -> Iterator[Row]:
    def launch(launcher: Command) -> Outcome:
        with workloads.memcached(workspace, launcher) as server:
            load = workspace.run(server.load(rounds=4000)).figures
            run = server.stop()
        if load["failed_batches"]:
            raise Failure(f"{load['failed_batches']:.0f} batches of requests failed")
        return run, load["elapsed_s"]

    return compare(workspace, launch)


def postgresql(workspace: Workspace) -> Iterator[Row]:
    clients, each = 2 * len(allowed_cpus()), 10_000

    def launch(launcher: Command) -> Outcome:
        with cluster.serving(launcher) as server:
            load = workspace.run(server.client("--no-vacuum", "--select-only",
                                               f"--client={clients}", f"--transactions={each}"))
            run = server.stop()
        rate = re.search(rb"tps = ([\d.]+)", load.output)
        if not rate:
            raise Failure(f"pgbench printed no rate: {load.output[-500:]!r}")
        return run, clients * each / float(rate[1])

    with postgres.cluster(workspace) as cluster:
        yield from compare(workspace, launch)


CHECKS: dict[str, Check] = {
    **{f"real/{workload.__name__}": functools.partial(batch, workload)
       for workload in (workloads.pigz, workloads.zstd, workloads.graphicsmagick,
                        workloads.sysbench, solver)},
    **{f"real/{check.__name__}": check for check in (memcached, postgresql)},
}
