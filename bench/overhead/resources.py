"""What the sampler and the reporter use: CPU time and memory."""

import functools
import json
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.driver import generated
from bench.driver.suite import Check, Row
from bench.driver.workspace import Build, Mode, Program, Workspace, kernel_times
from bench.overhead.compare import interleave, ratios, with_spread

MEGABYTE = 1 << 20
KEPT_THREAD_SAMPLES = 1 << 19  # MAX_SERIES_ROWS in dedicated/sample/series.h


def sampler_cpu(threads: int, workspace: Workspace) -> Iterator[Row]:
    """The kernel's CPU time for `qprof record` and all below it, less that of the program."""
    def cpu_s(milliseconds: int) -> tuple[float, float]:
        program = workspace.command(Program("overhead/threads.c", (threads, milliseconds)))
        run = workspace.run(workspace.measured(
            [*workspace.record, *workspace.measured(program, "program-times")]))
        own_s = kernel_times(run, "program-times")["cpu_s"]
        return kernel_times(run)["cpu_s"] - own_s, own_s

    short, whole, later = [], [], []
    for _ in range(min(workspace.repeats, 3)):
        (short_s, short_own_s), (long_s, long_own_s) = cpu_s(8000), cpu_s(30_000)
        short.append(short_s / short_own_s)
        whole.append(long_s / long_own_s)
        later.append((long_s - short_s) / (long_own_s - short_own_s))
    yield Row("all of an 8 s run", with_spread(short, "{:.2%}"))
    for what, shares in ("all of a 30 s run, with checkpoints", whole), ("from 8 s to 30 s", later):
        yield Row(what, with_spread(shares, "{:.2%}"), "", "at most 1%",
                  statistics.median(shares) <= 0.01)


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
    yield Row("added to the program", with_spread(in_program, "{:.1f} MB"))
    yield Row("the sampler", with_spread(in_sampler, "{:.1f} MB"))
    yield Row("both", with_spread(totals, "{:.1f} MB"), "", f"at most {limit:.1f} MB",
              statistics.median(totals) <= limit)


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
    growth = ratios(samples, "long", "short")
    yield Row(f"one minute of 64 threads ({short.stat().st_size / MEGABYTE:.1f} MB)",
              with_spread(samples["short"], "{:.3f} s"), "", "at most 0.5 s",
              statistics.median(samples["short"]) <= 0.5)
    yield Row("ten times the snapshots", with_spread(samples["long"], "{:.3f} s"),
              with_spread(growth, "{:.1f}x"), "at most 12x", statistics.median(growth) <= 12)


CHECKS: dict[str, Check] = {
    **{f"{check.__name__}/{threads}": functools.partial(check, threads)
       for check in (sampler_cpu, memory) for threads in (2, 1000)},
    "report": report,
}
