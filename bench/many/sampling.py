"""How sampling scales: with dedicated cores, and beside a team that fills the machine."""

import statistics
from collections.abc import Iterator

from bench.driver.interval import judged, ratio_interval
from bench.driver.suite import Check, Row
from bench.driver.workspace import Command, Program, Workspace
from bench.many.machine import GuestRun, Job, Machine

CPUS = 16
DEDICATED_CORES = 4
LEAST_GAIN = 3.2
TEAM_LIMIT = 1.02


def team(workspace: Workspace, steps: int) -> Command:
    return workspace.command(Program("many/team.c", (steps,)))


def rounds(workspace: Workspace, *jobs: Job) -> list[list[GuestRun]]:
    """Each job's runs. Single ones vary too much for the usual number to decide anything."""
    runs = [run.checked() for run in Machine(workspace, CPUS).run(jobs * 2 * workspace.repeats)]
    return [runs[index::len(jobs)] for index in range(len(jobs))]


def snapshots(runs: list[GuestRun]) -> list[float]:
    return [run.profile["sampler"]["snapshots"] for run in runs]


def elapsed_s(runs: list[GuestRun]) -> list[float]:
    return [run.figures["elapsed_s"] for run in runs]


def dedicated(workspace: Workspace) -> Iterator[Row]:
    """The work is the same either way, so the machine's changing speed cancels in the counts."""
    one, several = rounds(workspace, *(
        Job([workspace.qprof, "record", "--dedicate", cores, "--", *team(workspace, 500)], CPUS,
            {"OMP_NUM_THREADS": str(CPUS - DEDICATED_CORES)}) for cores in (1, DEDICATED_CORES)))
    gain = ratio_interval(snapshots(several), snapshots(one))
    yield Row("snapshots with one core", f"{statistics.median(snapshots(one)):.0f}")
    yield judged(f"with {DEDICATED_CORES}", f"{statistics.median(snapshots(several)):.0f}",
                 gain.format(".2f", "×"), f"at least {LEAST_GAIN}×", gain.is_at_least(LEAST_GAIN))
    yield Row("the program's time, against that with one", "",
              ratio_interval(elapsed_s(several), elapsed_s(one)).format(".2f", "×"))


def full_team(workspace: Workspace) -> Iterator[Row]:
    launchers: list[Command] = [[], workspace.record,
                                [workspace.qprof, "record", "--no-stacks", "--"]]
    runs = rounds(workspace, *(Job([*launcher, *team(workspace, 1500)], CPUS)
                               for launcher in launchers))
    plain_s, recorded_s, stackless_s = map(elapsed_s, runs)
    cost = ratio_interval(recorded_s, plain_s)
    yield Row(f"{CPUS} threads that meet every 2 ms", f"{statistics.median(plain_s):.2f} s")
    yield judged("under qprof record", f"{statistics.median(recorded_s):.2f} s",
                 cost.format(".3f", "×"), f"at most {TEAM_LIMIT}×", cost.is_at_most(TEAM_LIMIT))
    yield Row("with --no-stacks", f"{statistics.median(stackless_s):.2f} s",
              ratio_interval(stackless_s, plain_s).format(".3f", "×"))
    yield Row("snapshots", f"{statistics.median(snapshots(runs[1])):.0f}")


CHECKS: dict[str, Check] = {f"sampling/{check.__name__}": check for check in (dedicated, full_team)}
