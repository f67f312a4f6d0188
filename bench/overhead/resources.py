"""What the sampler and the reporter use: CPU time and memory."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path

from bench.driver import generated
from bench.driver.interval import bounded, interval, judged, ratio_interval
from bench.driver.suite import Check, Row
from bench.driver.workspace import Build, Mode, Program, Workspace, kernel_times
from bench.overhead.compare import interleave

MEGABYTE = 1 << 20
KEPT_THREAD_SAMPLES = 1 << 19  # MAX_SERIES_ROWS in dedicated/sample/series.h


def sampler_cpu(threads: int, workspace: Workspace) -> Iterator[Row]:
    """The kernel's CPU time for `qprof record` and all below it, less that of the program."""
    program = workspace.command(Program("overhead/threads.c", (threads, 30_000)))
    shares = []
    for _ in range(min(workspace.repeats, 3)):
        run = workspace.run(workspace.measured(
            [*workspace.record, *workspace.measured(program, "program-times")]))
        shares.append(kernel_times(run)["cpu_s"] / kernel_times(run, "program-times")["cpu_s"] - 1)
    yield bounded("all of a 30 s run, with checkpoints", shares, 0.01, ".2%")


def memory(threads: int, workspace: Workspace) -> Iterator[Row]:
    """Instrumented, and under `qprof record`, whose own memory counts with the sampler's."""
    program = Program("overhead/threads.c", (threads, 1000))
    in_program, in_sampler = [], []
    for _ in range(workspace.repeats):
        plain = workspace.run(workspace.command(program, Build.EMPTY_HOOKS)).figures
        profiled = workspace.run_profiled(program, Mode.LINKED, workspace.record).figures
        in_program.append((profiled["own_bytes"] - plain["own_bytes"]) / MEGABYTE)
        in_sampler.append(profiled["profiler_bytes"] / MEGABYTE)
    totals = [sum(parts) for parts in zip(in_program, in_sampler)]
    limit = 16 + threads * 64 / 1024
    yield Row("added to the program", interval(in_program).format(".1f", " MB"))
    yield Row("the sampler", interval(in_sampler).format(".1f", " MB"))
    yield bounded("both", totals, limit, ".1f", " MB")


def report(workspace: Workspace) -> Iterator[Row]:
    """The minute has as many snapshots as the sampler keeps of 64 threads; the other, ten times."""
    def profile(minutes: int) -> Path:
        path = workspace.new_directory() / "profile.json"
        content = generated.busy_server(64, 60 * minutes, minutes * KEPT_THREAD_SAMPLES // 64)
        path.write_text(json.dumps(content, separators=(",", ":")))
        return path

    short, long = profile(1), profile(10)
    samples = interleave(workspace, {
        "short": lambda: workspace.run([workspace.qprof_dump, short]).wall_s,
        "long": lambda: workspace.run([workspace.qprof_dump, long]).wall_s,
    })
    growth = ratio_interval(samples["long"], samples["short"])
    yield bounded(f"one minute of 64 threads ({short.stat().st_size / MEGABYTE:.1f} MB)",
                  samples["short"], 0.5, ".3f", " s")
    yield judged("ten times the snapshots", interval(samples["long"]).format(".3f", " s"),
                 growth.format(".1f", "x"), "at most 12x", growth.is_at_most(12))


CHECKS: dict[str, Check] = {
    **{f"{check.__name__}/{threads}": functools.partial(check, threads)
       for check in (sampler_cpu, memory) for threads in (2, 1000)},
    "report": report,
}
