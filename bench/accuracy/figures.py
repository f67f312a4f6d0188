"""Checks of qprof's figures against those that a program measured of itself."""

import dataclasses
import functools
import statistics
from collections.abc import Iterator, Sequence

from bench.accuracy.compare import exact, within, within_percent, within_points
from bench.driver.generated import CODE, NONE
from bench.driver.suite import Check, Row
from bench.driver.workspace import Json, Mode, Program, Run, Workspace, allowed_cpus, named

SHARE_POINTS = {Mode.LINKED: 3, Mode.RECORD: 5}


def serial_share(runs: Sequence[Run], mode: Mode) -> Row:
    return within_points(
        "serial share of the wall time",
        ((named(run.summary["functions"], "serial_phase")["total_normalized_s"]
          / run.summary["wall_s"], run.figures["serial_s"] / run.figures["elapsed_s"])
         for run in runs), SHARE_POINTS[mode])


def phases(mode: Mode, workspace: Workspace) -> Iterator[Row]:
    runs = workspace.repeat(Program("accuracy/phases.c"), mode)
    yield serial_share(runs, mode)
    yield within_percent(
        "normalized times add up to the wall time",
        ((sum(function["self_normalized_s"] for function in run.summary["functions"])
          + run.summary["none_busy_s"], run.summary["wall_s"]) for run in runs), 0.1)
    yield within_percent(
        "wall time", ((run.summary["wall_s"], run.figures["elapsed_s"]) for run in runs), 3)


def omp_phases(program: Program, mode: Mode, workspace: Workspace) -> Iterator[Row]:
    yield serial_share(workspace.repeat(program, mode), mode)


def counts(mode: Mode, workspace: Workspace) -> Iterator[Row]:
    runs = workspace.repeat(Program("accuracy/counts.c"), mode)
    if mode is Mode.LINKED:
        yield exact("calls of a recursive function",
                    ((named(run.summary["functions"], "descend")["calls"], run.figures["descend"])
                     for run in runs))
    for lock in ("mutex", "rwlock", "spinlock"):
        yield exact(f"acquisitions of a {lock}",
                    ((named(run.summary["objects"], lock)["acquisitions"], run.figures[lock])
                     for run in runs))


def lock_wait(hold_us: int, mode: Mode, workspace: Workspace) -> Iterator[Row]:
    runs = workspace.repeat(Program("accuracy/lock_wait.c", (hold_us,)), mode)
    yield within_percent(
        "wait for the lock",
        ((named(run.summary["objects"], "timed_lock")["wait_s"], run.figures["wait_s"])
         for run in runs), 5, at_least=250e-9 * runs[0].figures["acquisitions"])


def heap_locks(mode: Mode, workspace: Workspace) -> Iterator[Row]:
    runs = workspace.repeat(Program("accuracy/heap_locks.c"), mode)
    for lock, creator in (("account_lock", "open_accounts"), ("journal_lock", "open_journal")):
        yield exact(f"acquisitions in the row from {creator}",
                    ((sum(row["acquisitions"] for row in run.summary["objects"]
                          if creator in row["name"]), run.figures[lock]) for run in runs))

    hottest = [max((instance for stage in run.profile["stages"] for instance in stage["instances"]
                    if "shards" in instance["name"]), key=lambda row: int(row["wait_ns"]))["name"]
               for run in runs]
    truth = f"shards[{runs[0].figures['hot_shard']:.0f}]"
    yield Row("hottest of 64 shards", statistics.mode(hottest), truth, "in every run",
              set(hottest) == {truth})


def parallelism(shape: str, mode: Mode, workspace: Workspace) -> Iterator[Row]:
    two_cpus = ["taskset", "--cpu-list", ",".join(map(str, allowed_cpus()[:2]))]
    runs = workspace.repeat(Program("accuracy/states.c", (shape,)), mode, two_cpus)
    nominal_tolerance = 0.4 if shape == "crowd" else 0.1
    for kind, own, tolerance in (("effective", "working_s", 0.1),
                                 ("nominal", "runnable_s", nominal_tolerance)):
        yield within(f"{kind} parallelism",
                     ((run.summary[f"{kind}_parallelism"],
                       run.figures[own] / run.figures["elapsed_s"]) for run in runs),
                     tolerance, f"within {tolerance}", "{:.2f}")


def call_paths_in(profile: Json, functions: set[str]) -> set[tuple[str, ...]]:
    """Every sampled stack, less the frames that are not among these functions."""
    paths: dict[int, tuple[str, ...]] = {NONE: ()}
    for context, (parent, kind, index, *_) in enumerate(profile["contexts"]):
        name = profile["functions"][profile["locations"][index][0]]["name"] if kind == CODE else ""
        paths[context] = paths[parent] + ((name,) if name in functions else ())
    return {paths[activity[1]] for activity in profile["activities"]} - {()}


def call_paths(mode: Mode, workspace: Workspace) -> Iterator[Row]:
    whole = {("alternate", side, "relay", f"{side}_leaf") for side in ("left", "right")}
    taken = {path[:length] for path in whole for length in range(1, len(path) + 1)}
    functions = {name for path in whole for name in path}
    seen = {path for run in workspace.repeat(Program("accuracy/call_paths.c"), mode)
            for path in call_paths_in(run.profile, functions)}
    yield exact("paths seen down to a leaf", [(len(seen & whole), len(whole))])
    yield exact("paths that the program never took", [(len(seen - taken), 0)])
    for path in sorted(seen - taken):
        yield Row("  " + " > ".join(path), "")


def blame(mode: Mode, workspace: Workspace) -> Iterator[Row]:
    def shares(run: Run, holder: str) -> tuple[float, float]:
        rows = named(run.summary["objects"], "shared_lock")["blame"]
        held = [row for row in rows if row["function"] != "[handoff]"]
        return (sum(row["wait_s"] for row in held if row["function"] == holder)
                / sum(row["wait_s"] for row in held),
                run.figures[holder] / sum(run.figures.values()))

    runs = workspace.repeat(Program("accuracy/blame.c"), mode)
    for holder in runs[0].figures:
        yield within_points(f"blame of {holder}", (shares(run, holder) for run in runs), 5)


def omp_checks(mode: Mode) -> Iterator[tuple[str, Check]]:
    # Native stacks come only at the kernel's tick, so there is no target for them below 1 ms.
    for region_us in (50, 1000, 50_000) if mode is Mode.LINKED else (1000, 50_000):
        program = Program("accuracy/omp_phases.c", (region_us,))
        for runtime, compiler in (("libgomp", "gcc"), ("libomp", "clang")):
            for policy in ("default", "active", "passive"):
                variant = dataclasses.replace(
                    program, compiler=compiler,
                    environment=None if policy == "default" else {"OMP_WAIT_POLICY": policy})
                yield (f"omp/{runtime}/{policy}/{region_us}us",
                       functools.partial(omp_phases, variant, mode))


def checks_in(mode: Mode) -> Iterator[tuple[str, Check]]:
    for check in (phases, counts, heap_locks, call_paths, blame):
        yield check.__name__, functools.partial(check, mode)
    for hold_us in (2, 20, 500, 10_000):
        yield f"lock_wait/{hold_us}us", functools.partial(lock_wait, hold_us, mode)
    for shape in ("spin", "crowd", "asleep"):
        yield f"states/{shape}", functools.partial(parallelism, shape, mode)
    yield from omp_checks(mode)


CHECKS = {f"{name}/{mode.value}": check for mode in Mode for name, check in checks_in(mode)}
