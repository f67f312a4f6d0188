"""How sampling scales: with dedicated cores, and beside a team that fills the machine."""

import statistics
from collections.abc import Iterator

from bench.driver.interval import interval, judged, ratio_interval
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


def per_second(runs: list[GuestRun], key: str) -> list[float]:
    return [run.profile["sampler"][key] / (run.profile["run"]["wall_ns"] / 1e9) for run in runs]


def elapsed_s(runs: list[GuestRun]) -> list[float]:
    return [run.figures["elapsed_s"] for run in runs]


def dedicated(workspace: Workspace) -> Iterator[Row]:
    """The team has the same size either way."""
    one, several = (per_second(runs, "snapshots") for runs in rounds(workspace, *(
        Job([workspace.qprof, "record", "--dedicate", cores, "--", *team(workspace, 500)], CPUS,
            {"OMP_NUM_THREADS": str(CPUS - DEDICATED_CORES)}) for cores in (1, DEDICATED_CORES))))
    gain = ratio_interval(several, one)
    yield Row("snapshots a second with one core", f"{statistics.median(one):.0f}")
    yield judged(f"with {DEDICATED_CORES}", f"{statistics.median(several):.0f}",
                 gain.format(".2f", "×"), f"at least {LEAST_GAIN}×", gain.is_at_least(LEAST_GAIN))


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
    yield Row("snapshots a second", interval(per_second(runs[1], "snapshots")).format(".0f"))
    yield Row("the sampler's share of one CPU",
              interval([ns / 1e9 for ns in per_second(runs[1], "cpu_ns")]).format(".1%"))


CHECKS: dict[str, Check] = {f"sampling/{check.__name__}": check for check in (dedicated, full_team)}
