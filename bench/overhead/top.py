"""What qprof top costs, and how soon it shows something."""

import time
from collections.abc import Iterator

from bench.driver.interval import bounded
from bench.driver.suite import Check, Row
from bench.driver.workspace import Failure, Process, Program, Workspace, kernel_times

THREADS = 100
FRAMES = 21


def top(workspace: Workspace) -> Iterator[Row]:
    """The CPU time is that of qprof top and its reporters, from its start to its end."""
    first_s, shares = [], []
    for _ in range(min(workspace.repeats, 3)):
        command = workspace.command(Program("overhead/threads.c", (THREADS, 100_000)))
        with Process(workspace, command) as program:
            time.sleep(0.5)
            watch = workspace.measured([workspace.qprof, "top", "--count", FRAMES,
                                        program.child.pid])
            with Process(workspace, watch) as watcher:
                while watcher.running and not (watcher.directory / "stdout").stat().st_size:
                    time.sleep(0.005)
                first_s.append(watcher.elapsed_s())
                run = watcher.finish()
            if not program.running:
                raise Failure("the program ended while it was watched")
        shares.append(kernel_times(run)["cpu_s"] / run.wall_s)
    yield bounded("the first frame", first_s, 1, ".2f", " s")
    yield bounded(f"of a CPU, over {FRAMES} frames of {THREADS} threads", shares, 0.02, ".2%")


CHECKS: dict[str, Check] = {"top": top}
