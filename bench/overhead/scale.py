"""Very many of one thing: totals stay exact, and memory and the profile stay bounded."""

import functools
from collections.abc import Iterator
from pathlib import Path

from bench.driver.suite import Check, Row
from bench.driver.workspace import (BENCH, Build, Command, Mode, Program, Run, Workspace,
                                    kernel_times)

MEGABYTE = 1 << 20
SOURCE = "overhead/scale.c"
HELPERS = 10_000
HELPER_LIMIT_S = 0.002
FUNCTION_COPIES = 100
FUNCTIONS_PER_COPY = 1000


def exact(what: str, found: float, expected: float) -> Row:
    return Row(what, f"{found:,.0f}", "", f"exactly {expected:,.0f}", found == expected)


def acquisitions(run: Run, kind: str = "mutex") -> Row:
    found = sum(row["acquisitions"] for row in run.summary["objects"] if row["kind"] == kind)
    return exact("acquisitions", found, run.figures["acquisitions"])


def bounds(workspace: Workspace, run: Run) -> Iterator[Row]:
    """For a run that was `measured` as a whole."""
    path = run.directory / "profile.json"
    megabytes = path.stat().st_size / MEGABYTE
    reading = kernel_times(workspace.run(workspace.measured([workspace.qprof_dump, path])))
    yield Row("largest process of the run", f"{kernel_times(run)['peak_bytes'] / MEGABYTE:.0f} MB")
    yield Row("profile", f"{megabytes:.1f} MB", "", "under 50 MB", megabytes < 50)
    yield Row("qprof-dump: time", f"{reading['wall_s']:.2f} s", "", "under 3 s",
              reading["wall_s"] < 3)
    yield Row("qprof-dump: memory", f"{reading['peak_bytes'] / MEGABYTE:.0f} MB", "",
              "under 1,024 MB", reading["peak_bytes"] < 1024 * MEGABYTE)
    for loss in run.profile["losses"]:
        yield Row(f"counted as lost or merged: {loss['code']}", f"{loss['count']:,}")


def record(workspace: Workspace, command: Command, options: Command = ()) -> Run:
    return workspace.run(workspace.measured([workspace.qprof, "record", *options, "--", *command]))


def many(case: str, count: int, workspace: Workspace) -> Iterator[Row]:
    program = Program(SOURCE, (case, count))
    plain = workspace.run(workspace.measured(workspace.command(program)))
    run = record(workspace, workspace.command(program))
    yield Row("plain", f"{plain.wall_s:.2f} s",
              f"{kernel_times(plain)['peak_bytes'] / MEGABYTE:.0f} MB")
    yield Row("qprof record", f"{run.wall_s:.2f} s")
    yield acquisitions(run, "spinlock" if case == "spinlocks" else "mutex")
    if case.endswith("threads"):
        lost = sum(loss["count"] for loss in run.profile["losses"]
                   if loss["code"] == "thread_exits")
        listed = sum(thread["count"] for thread in run.profile["threads"])
        yield Row("threads listed", f"{listed:,}", "", "the rest counted",
                  listed <= count + 1 <= listed + lost)
    yield from bounds(workspace, run)


def helpers(workspace: Workspace) -> Iterator[Row]:
    program = Program(SOURCE, ("helpers", HELPERS))
    plain_s = workspace.run_plain(program).wall_s
    yield Row("plain: each fork, exec and exit", f"{plain_s / HELPERS * 1e3:.2f} ms")
    for mode, run in ((Mode.LINKED, workspace.run_profiled(program, Mode.LINKED)),
                      (Mode.RECORD, record(workspace, workspace.command(program)))):
        extra_s = (run.wall_s - plain_s) / HELPERS
        yield Row(f"{mode.value}: added to each", f"{extra_s * 1e3:.2f} ms", "", "under 2 ms",
                  extra_s < HELPER_LIMIT_S)
        yield acquisitions(run)
    yield from bounds(workspace, run)


def program_of_functions(workspace: Workspace) -> Path:
    """Copies of one object file, with their functions renamed, which is quicker than compiling."""
    flags = ["-O2", "-pthread", "-D_GNU_SOURCE", "-finstrument-functions", f"-I{BENCH.parent}"]
    folder = workspace.run(["gcc", *flags, "-c", BENCH / "overhead/scale_functions.c"]).directory
    copies = [folder / f"{copy}.o" for copy in range(FUNCTION_COPIES)]
    for copy in copies:
        (folder / "names").write_text("".join(
            f"function_{index:03} function_{copy.stem}_{index:03}\n"
            for index in range(FUNCTIONS_PER_COPY)))
        workspace.run(["objcopy", f"--redefine-syms={folder / 'names'}",
                       folder / "scale_functions.o", copy])
    workspace.run(["gcc", *flags, BENCH / SOURCE, *copies, *workspace.link_flags(Build.LINKED),
                   "-o", folder / "scale"])
    return folder / "scale"


def functions(workspace: Workspace) -> Iterator[Row]:
    run = record(workspace, [program_of_functions(workspace), "functions", 3])
    yield Row("qprof record", f"{run.wall_s:.2f} s")
    yield exact("functions with all their calls",
                sum(row["name"].startswith("function_") and row["calls"] == 3
                    for row in run.summary["functions"]), FUNCTION_COPIES * FUNCTIONS_PER_COPY)
    yield from bounds(workspace, run)


def largest(workspace: Workspace) -> Iterator[Row]:
    run = record(workspace, [program_of_functions(workspace), "everything", 15], ["--rate", 1000])
    yield Row("start and finish", f"{run.wall_s - run.figures['elapsed_s']:.2f} s")
    yield acquisitions(run)
    yield from bounds(workspace, run)


CHECKS: dict[str, Check] = {
    "scale/helpers": helpers,
    **{f"scale/{case}": functools.partial(many, case, count)
       for case, count in [("live_threads", 2000), ("brief_threads", 100_000),
                           ("mutexes", 5_000_000), ("spinlocks", 5_000_000)]},
    "scale/functions": functions,
    "scale/largest": largest,
}
