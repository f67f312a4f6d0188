"""The cost of calls, locks and OpenMP constructs, as the programs time their own loops."""

import dataclasses
import functools
import re
from collections.abc import Iterator, Sequence
from typing import Optional, Union

from bench.driver import workloads
from bench.driver.interval import judged, ratio_interval
from bench.driver.suite import Check, Row
from bench.driver.workspace import Build, Command, Program, Workspace
from bench.overhead.compare import (FLOOR, GPROF, HOOKS, LINKED, PERF, PERF_LAUNCHER, PLAIN,
                                    SETTINGS, UFTRACE, UFTRACE_LAUNCHER, interleave, ratio_rows)


@dataclasses.dataclass(frozen=True)
class Tool:
    build: Build
    launcher: Command = ()
    work_divisor: int = 1  # uftrace writes every call to the disk, so it gets fewer of them


TOOLS = {
    PLAIN: Tool(Build.PLAIN),
    HOOKS: Tool(Build.EMPTY_HOOKS),
    FLOOR: Tool(Build.FLOOR),
    LINKED: Tool(Build.LINKED),
    GPROF: Tool(Build.GPROF),
    UFTRACE: Tool(Build.GPROF, UFTRACE_LAUNCHER, work_divisor=20),
    PERF: Tool(Build.PLAIN, PERF_LAUNCHER),
}


@dataclasses.dataclass(frozen=True)
class Operation:
    """A program whose first argument says how often to do something."""

    source: str
    count: int
    arguments: tuple[Union[str, int], ...]
    baseline: str  # a program is instrumented if this is the empty hooks
    limit: float
    beats_gprof: bool = False
    can_run_alone: bool = True  # on one thread, as an OpenMP team of one can
    is_noisy: bool = False
    counted_by: Optional[str] = None  # the compiler, if qprof counts only after inlining

    def uses(self, tool: str) -> bool:
        if tool == FLOOR and self.source in ("omp_empty.c", "locks.c"):
            return True
        return tool not in (HOOKS, FLOOR) or self.baseline == HOOKS

    def command(self, workspace: Workspace, build: Build, count: int) -> Command:
        program = Program(f"overhead/{self.source}", (count, *self.arguments),
                          compiler=self.counted_by or "gcc", instrumented=self.baseline == HOOKS)
        if self.counted_by and build is Build.LINKED:
            workloads.require(self.counted_by)
            build = Build.COUNTED
        return workspace.command(program, build)

    def seconds_each(self, workspace: Workspace, tool: Tool) -> float:
        count = self.count // tool.work_divisor
        run = workspace.run([*tool.launcher, *self.command(workspace, tool.build, count)])
        return run.figures["elapsed_s"] / count

    def instructions_each(self, workspace: Workspace, build: Build) -> float:
        """From two runs of different lengths, so that start and finish cancel."""
        def total(count: int) -> int:
            run = workspace.run(["valgrind", "--tool=callgrind", "--callgrind-out-file=counts.%p",
                                 *self.command(workspace, build, count)], {"OMP_NUM_THREADS": "1"})
            return max(int(number) for path in run.directory.glob("counts.*")
                       for number in re.findall(r"(?m)^summary: (\d+)", path.read_text()))

        count = self.count // 100
        return (total(2 * count) - total(count)) / count


OPERATIONS = {
    "call/one": Operation("calls.c", 50_000_000, ("one",), HOOKS, 1.3, beats_gprof=True),
    "call/1000": Operation("calls.c", 20_000_000, ("many",), HOOKS, 1.3, beats_gprof=True),
    "lock/one": Operation("locks.c", 20_000_000, (1,), PLAIN, 1.25),
    "lock/single_threaded": Operation("locks.c", 20_000_000, (1, "alone"), PLAIN, 1.25),
    "lock/4096": Operation("locks.c", 20_000_000, (4096,), PLAIN, 1.25),
    "lock/million": Operation("locks.c", 5_000_000, (1_000_000,), PLAIN, 2),
    # Throughput within 10% of plain.
    "lock/contended": Operation("contended.c", 200_000, (), PLAIN, 1 / 0.9, can_run_alone=False),
    **{f"omp/{construct}": Operation("omp_empty.c", count, (construct,), PLAIN, 1.15,
                                     is_noisy=True)
       for construct, count in (("region", 400_000), ("barrier", 1_000_000), ("task", 1_000_000))},
    "instrumented/tree": Operation("tree.c", 200_000, (), HOOKS, 1.15),
    "instrumented/solver": Operation("solver.c", 200, (), HOOKS, 1.15, can_run_alone=False),
    "instrumented/accessors": Operation("accessors.cpp", 200, (), HOOKS, 1.15),
    **{f"counted/{name}/{compiler}": Operation(source, count, (), PLAIN, 1.15, counted_by=compiler)
       for name, source, count in (("accessors", "accessors.cpp", 4000),
                                   ("tree", "tree.c", 600_000))
       for compiler in ("gcc", "clang")},
}


def instruction_rows(operation: Operation, workspace: Workspace) -> Iterator[Row]:
    workloads.require("valgrind")
    base = operation.instructions_each(workspace, TOOLS[operation.baseline].build)
    yield Row(f"instructions: {operation.baseline}", f"{base:,.1f}")
    for name in filter(operation.uses, (FLOOR, LINKED)):
        count = operation.instructions_each(workspace, TOOLS[name].build)
        yield Row(f"instructions: {name}", f"{count:,.1f}", f"{count / base:.3f}x")


def measure(operation: Operation, tools: Sequence[str], workspace: Workspace) -> Iterator[Row]:
    samples = interleave(workspace, {
        name: functools.partial(operation.seconds_each, workspace, TOOLS[name])
        for name in tools if operation.uses(name)}, operation.is_noisy)
    yield from ratio_rows(samples, operation.baseline, operation.limit)
    if operation.beats_gprof and GPROF in samples:
        ratio = ratio_interval(samples[LINKED], samples[GPROF])
        yield judged(f"{LINKED}, against gprof", "", ratio.format(".3f", "x"), "faster than gprof",
                     ratio.is_at_most(1))
    # Valgrind runs one thread at a time, so with several a count would mostly be of spinning.
    if SETTINGS.instructions and operation.can_run_alone:
        yield from instruction_rows(operation, workspace)


CHECKS: dict[str, Check] = {name: functools.partial(measure, operation, list(TOOLS))
                            for name, operation in OPERATIONS.items()}

# For `make accuracy`: beyond this cost, qprof would change what it measures.
DISTORTION_CHECKS: dict[str, Check] = {
    f"cost/{name}": functools.partial(measure, dataclasses.replace(OPERATIONS[name], limit=1.5),
                                      [PLAIN, HOOKS, LINKED])
    for name in ("call/one", "lock/one")}
