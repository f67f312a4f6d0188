"""Checks on Debian's own programs, unchanged, under `qprof record`."""

import functools
import json
import re
import time
from collections.abc import Callable, Iterator, Sequence

from bench.accuracy.compare import exact, medians, within_percent
from bench.driver import workloads
from bench.driver.suite import Check, Row
from bench.driver.workspace import (BENCH, Command, Json, Process, Run, Unavailable, Workspace,
                                    kernel_times)

DEBIAN_PYTHON = "/usr/bin/python3"


def record(workspace: Workspace, command: Command) -> list[Run]:
    return [workspace.run([*workspace.record, *workspace.measured(command)])
            for _ in range(workspace.repeats)]


def cpu_time(runs: Sequence[Run]) -> Row:
    return within_percent(
        "busy + spin, and the kernel's CPU time",
        ((sum(thread["busy_s"] + thread["spin_s"] for thread in run.summary["threads"]),
          kernel_times(run)["cpu_s"]) for run in runs), 10)


def rooted_stacks(runs: Sequence[Run]) -> Row:
    rooted, stacks = (sum(run.profile["sampler"][key] for run in runs)
                      for key in ("rooted_stacks", "stacks"))
    return Row("stacks that reach their thread's root", f"{rooted:,} of {stacks:,}", "",
               "at least 99%", stacks > 0 and rooted >= 0.99 * stacks)


def unchanged(plain: Run, runs: Sequence[Run],
              result: Callable[[Run], object] = lambda run: run.output) -> Row:
    return exact("runs with the plain run's result",
                 [(sum(result(run) == result(plain) for run in runs), len(runs))])


def compressor(workload: Callable[[Workspace], Command], workspace: Workspace) -> Iterator[Row]:
    command = workload(workspace)
    runs = record(workspace, command)
    yield unchanged(workspace.run(command), runs)
    yield cpu_time(runs)
    yield rooted_stacks(runs)


def sysbench(workspace: Workspace) -> Iterator[Row]:
    command = workloads.sysbench(workspace)
    runs = record(workspace, command)
    yield unchanged(workspace.run(command), runs,
                    lambda run: re.findall(rb"total number of events: *(\d+)", run.output)[0])
    yield cpu_time(runs)


def regions_wall_s(profile: Json) -> float:
    wall_ns = 2  # the column of a row of regions
    return float(sum(row[wall_ns] for stage in profile["stages"] for row in stage["regions"])) / 1e9


def graphicsmagick(workspace: Workspace) -> Iterator[Row]:
    command = workloads.graphicsmagick(workspace)
    runs = record(workspace, command)
    yield unchanged(workspace.run(command), runs)
    yield cpu_time(runs)
    yield rooted_stacks(runs)
    # Only reading and writing the image are outside the regions of the resize and the blur.
    regions_s, wall_s = medians([(regions_wall_s(run.profile), kernel_times(run)["wall_s"])
                                 for run in runs])
    yield Row("wall time of the regions, and of the run", f"{regions_s:.3f} s", f"{wall_s:.3f} s",
              "50% to 100% of it", 0.5 <= regions_s / wall_s <= 1)


def numpy(workspace: Workspace) -> Iterator[Row]:
    def worker_share(run: Run) -> tuple[float, float]:
        """The interpreter is the busiest thread. A worker has work only during the products."""
        busy_s = sorted(thread["busy_s"] for thread in run.summary["threads"])
        return busy_s[-2] / run.summary["wall_s"], run.figures["products_s"] / run.summary["wall_s"]

    workloads.require(DEBIAN_PYTHON)
    command: Command = [DEBIAN_PYTHON, BENCH / "accuracy/small_products.py"]
    runs = record(workspace, command)
    if not any("openblas" in module["path"] for module in runs[0].profile["modules"]):
        raise Unavailable("NumPy does not use OpenBLAS")
    yield unchanged(workspace.run(command), runs, lambda run: run.figures["checksum"])
    yield cpu_time(runs)
    busy, in_products = medians([worker_share(run) for run in runs])
    yield Row("a worker's busy share; the products' share", f"{busy:.1%}", f"{in_products:.1%}",
              "at most 5 points more", busy <= in_products + 0.05)


def memcached(workspace: Workspace) -> Iterator[Row]:
    runs, failed = [], 0.0
    for _ in range(workspace.repeats):
        with workloads.memcached(workspace, [*workspace.record, *workspace.measured([])]) as server:
            failed += server.run_load().figures["failed_batches"]
            runs.append(server.stop())
    yield exact("failed batches of requests", [(failed, 0)])
    yield cpu_time(runs)


def memcached_control(workspace: Workspace) -> Iterator[Row]:
    snapshots: list[Json] = []
    with workloads.memcached(workspace, workspace.record) as server, \
            Process(workspace, server.load(rounds=4000)) as client:
        while client.running:
            for verb in ("stop", "start", "snapshot"):
                workspace.run([workspace.qprof, verb, server.pid])
                time.sleep(0.05)
            snapshots.append(json.loads((server.process.directory / "profile.json").read_bytes()))
        failed = client.finish().figures["failed_batches"]
        server.stop()
    fresh = {snapshot["run"]["wall_ns"] for snapshot in snapshots}
    yield exact("failed batches under stop, start, snapshot", [(failed, 0)])
    yield exact("snapshots that brought a newer profile", [(len(fresh), max(len(snapshots), 2))])


CHECKS: dict[str, Check] = {
    **{f"real/{workload.__name__}": functools.partial(compressor, workload)
       for workload in (workloads.pigz, workloads.pbzip2, workloads.zstd)},
    **{f"real/{check.__name__}": check
       for check in (sysbench, graphicsmagick, numpy, memcached, memcached_control)},
}
