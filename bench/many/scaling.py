"""Checks the emulated machine itself, since every other figure from it rests on this."""

import statistics
from collections.abc import Iterator

from bench.driver.suite import Row
from bench.driver.workspace import Program, Workspace
from bench.many.machine import Job, Machine

CPU_COUNTS = (4, 8, 16)
TOLERANCE = 0.15


def check(workspace: Workspace) -> Iterator[Row]:
    even = workspace.command(Program("many/even.c", (3000,)))
    jobs = [Job(even, cpus) for _ in range(workspace.repeats) for cpus in CPU_COUNTS]
    recording = Job([workspace.qprof, "record", "--rate", 300, "--", *even], max(CPU_COUNTS))
    *runs, recorded = [run.checked() for run in Machine(workspace).run([*jobs, recording])]

    def elapsed_s(cpus: int) -> float:
        return statistics.median(run.figures["elapsed_s"] for run in runs if run.job.cpus == cpus)

    fewest = CPU_COUNTS[0]
    yield Row(f"an even program on {fewest} CPUs", f"{elapsed_s(fewest):.2f} s")
    for cpus in CPU_COUNTS[1:]:
        gain, ideal = elapsed_s(fewest) / elapsed_s(cpus), cpus / fewest
        yield Row(f"its gain on {cpus}", f"{gain:.2f}×", f"{ideal:.2f}×", f"within {TOLERANCE:.0%}",
                  abs(gain / ideal - 1) <= TOLERANCE)
    seen = recorded.summary["cpus"]
    yield Row("the CPUs that qprof sees there", f"{seen:g}", f"{recording.cpus}", "exact",
              seen == recording.cpus)
