"""What a snapshot costs as threads are added, and how many a short run gets."""

import functools
import statistics
from collections.abc import Callable, Iterator

from bench.driver import workloads
from bench.driver.interval import bounded, interval, judged
from bench.driver.suite import Check, Row
from bench.driver.workspace import Command, Program, Run, Workspace, allowed_cpus, kernel_times

RATE_HZ = 200
THREAD_COUNTS = (2, 64, 1000)
MOST_ADDED_READS = 16
SHORT_RUN_S = 2
MOST_ERROR_POINTS = 4


def per_snapshot(run: Run, figure: str) -> float:
    rate_hz = run.profile["sampler"]["snapshots"] / (run.profile["run"]["wall_ns"] / 1e9)
    return float(run.figures[figure] / (rate_hz * run.figures["elapsed_s"]))


def cost(kind: str, workspace: Workspace) -> Iterator[Row]:
    """Two threads work and the others sleep. The time has waking up and settling windows in it."""
    most_reads = 0.0
    for threads in THREAD_COUNTS:
        command = workspace.command(Program("overhead/bystanders.c", (threads, 1000, kind)))
        runs = [workspace.run([workspace.qprof, "record", "--rate", RATE_HZ, "--", *command])
                for _ in range(min(workspace.repeats, 3))]
        reads = interval([per_snapshot(run, "sampler_reads") for run in runs])
        cost_us = interval([1e6 * per_snapshot(run, "sampler_cpu_s") for run in runs])
        cells = (f"{threads:,} threads", cost_us.format(".0f", " us"),
                 reads.format(".1f", " reads"))
        if most_reads:
            yield judged(*cells, f"at most {most_reads:.0f} reads", reads.is_at_most(most_reads))
        else:
            yield Row(*cells)
            most_reads = reads.centre + MOST_ADDED_READS


def short_run(workload: Callable[[Workspace], Command], workspace: Workspace) -> Iterator[Row]:
    """The workload is repeated on two CPUs for as long as it takes."""
    cpus = ",".join(map(str, allowed_cpus()[:2]))
    command = workload(workspace)
    once_s = kernel_times(workspace.run(
        workspace.measured(["taskset", "--cpu-list", cpus, *command])))["wall_s"]
    repeated = ["sh", "-c", '"$@" > /dev/null;' * (1 + int(1.2 * SHORT_RUN_S / once_s)), "sh"]
    runs = [workspace.run(["taskset", "--cpu-list", cpus, workspace.qprof, "record", "--duration",
                           f"{SHORT_RUN_S}s", "--", *repeated, *command])
            for _ in range(min(workspace.repeats, 4))]
    points = [100 * run.summary["trust"]["sampling_error"] for run in runs]
    snapshots = statistics.median(run.profile["sampler"]["snapshots"] for run in runs)
    yield Row("snapshots", f"{snapshots:.0f}")
    yield bounded(f"the error of a share after {SHORT_RUN_S} s", points, MOST_ERROR_POINTS, ".1f",
                  " points")


CHECKS: dict[str, Check] = {
    **{f"snapshot/{kind}": functools.partial(cost, kind) for kind in ("waiting", "reading")},
    **{f"short_run/{workload.__name__}": functools.partial(short_run, workload)
       for workload in (workloads.pigz, workloads.zstd, workloads.graphicsmagick,
                        workloads.sysbench)},
}
