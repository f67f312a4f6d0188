"""Findings on 16 emulated CPUs, and the projections to them from runs on 4 and on 2."""

import dataclasses
import functools
import statistics
from collections.abc import Iterator

from bench.accuracy.gains import Expected, Outcome, Tally, Tolerance, judge
from bench.driver.suite import Check, Row
from bench.driver.workspace import Command, Json, Program, Workspace
from bench.many.machine import GuestRun, Job, Machine

CPUS = 16
PROJECTIONS = {4: Tolerance(0.2), 2: Tolerance(0.3)}
# A snapshot takes the emulated kernel some milliseconds.
RATE_HZ = 200


@dataclasses.dataclass(frozen=True)
class Fault:
    source: str
    expected: Expected
    variant: tuple[str, ...] = ()


LOADING = Expected("serial", "-", "load_input")
FAULTS = {
    "one_lock": Fault("one_lock.c", Expected("contention", "cache_lock", "store_answer")),
    "second_lock": Fault("second_lock.c", Expected("contention", "index_lock", "update_index")),
    "busy_shard": Fault("busy_shard.c", Expected("contention", "shards[[]*", "merge_key")),
    "writer_among_readers": Fault("writer_among_readers.c",
                                  Expected("contention", "table_lock", "rebuild_table")),
    "sleeping_holder": Fault("sleeping_holder.c",
                             Expected("contention", "session_lock", "call_backend")),
    "critical_section": Fault("critical_section.c",
                              Expected("contention", "*histogram*", "merge_bins")),
    "straggler": Fault("straggler.c", Expected("imbalance", "step_barrier", "refine_boundary")),
    "growing_rows": Fault("growing_rows.c", Expected("imbalance", "*", "interact_row")),
    "pipeline": Fault("pipeline.c", Expected("starvation", "parsed", "parse_block")),
    "small_pool": Fault("small_pool.c", Expected("too_few_threads", "-", "encode")),
    "between_regions": Fault("between_regions.c", Expected("serial", "-", "measure_residual")),
    "serial_alone": Fault("serial_beside.c", LOADING),
    "serial_beside_waiter": Fault("serial_beside.c", LOADING, ("waiter",)),
    "serial_beside_helper": Fault("serial_beside.c", LOADING, ("helper",)),
}

gains = Tally()
projections = Tally()


@dataclasses.dataclass
class Runs:
    faulty: list[GuestRun]
    fixed: list[GuestRun]
    recorded: dict[int, list[GuestRun]]  # by the number of CPUs


def measure(fault: Fault, workspace: Workspace) -> Runs:
    """All runs are on one machine, since waking a thread takes longer on a bigger emulated one."""
    def command(*arguments: str) -> Command:
        return workspace.command(Program(f"many/faults/{fault.source}", fault.variant + arguments))

    recording: Command = [workspace.qprof, "record", "--rate", RATE_HZ, "--", *command()]
    counts = CPUS, *PROJECTIONS
    jobs = [Job(command(), CPUS, warm_up=False), Job(command("fixed"), CPUS, warm_up=False),
            *(Job(recording, cpus, warm_up=cpus == CPUS) for cpus in counts)]
    runs = [run.checked() for run in Machine(workspace, CPUS).run(jobs * workspace.repeats)]
    faulty, fixed, *recorded = (runs[index::len(jobs)] for index in range(len(jobs)))
    return Runs(faulty, fixed, dict(zip(counts, recorded)))


def elapsed_s(runs: list[GuestRun]) -> float:
    return statistics.median(run.figures["elapsed_s"] for run in runs)


def ends_s(runs: list[GuestRun]) -> float:
    """Loading and exit, which the program does not time. They are slow here, and no fix helps."""
    return statistics.median(float(run.summary["wall_s"]) - run.figures["elapsed_s"]
                             for run in runs)


def speedup(before: list[GuestRun], after: list[GuestRun], recorded: list[GuestRun]) -> float:
    return (elapsed_s(before) + ends_s(recorded)) / (elapsed_s(after) + ends_s(recorded))


def project(run: GuestRun) -> Json:
    projection: Json = run.workspace.summarize(run.directory / "profile.json",
                                               "--cores", CPUS)["projection"][0]
    return projection


def judge_runs(fault: Fault, runs: Runs) -> Iterator[Row]:
    yield from judge(f"on {CPUS}", fault.expected, [run.summary for run in runs.recorded[CPUS]],
                     speedup(runs.faulty, runs.fixed, runs.recorded[CPUS]), Tolerance(0.15), gains)
    for cpus, tolerance in PROJECTIONS.items():
        forecasts = [project(run) for run in runs.recorded[cpus]]
        low, predicted, high = (statistics.median(forecast[key] for forecast in forecasts)
                                for key in ("speedup_low", "speedup", "speedup_high"))
        measured = speedup(runs.recorded[cpus], runs.faulty, runs.recorded[cpus])
        yield projections.add(f"from {cpus} CPUs to {CPUS}",
                              Outcome(low, predicted, high, measured), tolerance)


def planted(fault: Fault, workspace: Workspace) -> Iterator[Row]:
    yield from judge_runs(fault, measure(fault, workspace))


def overall(_: Workspace) -> Iterator[Row]:
    yield gains.median_error()
    yield from gains.ranges()
    yield dataclasses.replace(projections.median_error(), what="median error of the projections")
    yield dataclasses.replace(next(projections.ranges()), what="projections within their range")


CHECKS: dict[str, Check] = {
    **{f"fault/{name}": functools.partial(planted, fault) for name, fault in FAULTS.items()},
    "fault/overall": overall,
}
