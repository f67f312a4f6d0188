"""Debian's own programs with a flag or a setting that holds them back, before and after its fix."""

import functools
import shlex
import statistics
from collections.abc import Callable, Iterator

from bench.accuracy.gains import POINTS, Expected, Tally, judge
from bench.driver import workloads
from bench.driver.postgres import Cluster, cluster
from bench.driver.suite import Check, Row
from bench.driver.workspace import BENCH, Command, Run, Workspace, allowed_cpus

tally = Tally()


def threads(fixed: bool) -> int:
    return len(allowed_cpus()) if fixed else 1


def shell(script: str, *arguments: object) -> Command:
    workloads.require(*{stage.split()[0] for stage in script.split("|")})
    return ["sh", "-c", script.format(*(shlex.quote(str(word)) for word in arguments))]


def pigz_threads(workspace: Workspace, fixed: bool) -> Command:
    return shell("pigz -p{} -c {}", threads(fixed), workloads.prose(workspace, 32))


def pbzip2_threads(workspace: Workspace, fixed: bool) -> Command:
    return shell("pbzip2 -p{} -c {}", threads(fixed), workloads.prose(workspace, 16))


def xz_block(workspace: Workspace, fixed: bool) -> Command:
    """A file of one block gives work to one thread."""
    return shell("xz -1 -T{} --block-size={} -c {}", threads(True), "1MiB" if fixed else "64MiB",
                 workloads.prose(workspace, 16))


def zstd_block(workspace: Workspace, fixed: bool) -> Command:
    return shell("zstd -7 -T{} -B{} -c {}", threads(True), "8MiB" if fixed else "128MiB",
                 workloads.prose(workspace, 64))


def sort_parallel(workspace: Workspace, fixed: bool) -> Command:
    return shell("env LC_ALL=C sort --parallel={} -S 1G {}", threads(fixed),
                 workloads.prose(workspace, 64))


def make_jobs(_: Workspace, fixed: bool) -> Command:
    workloads.require("make", "cc")
    sources = sorted(BENCH.glob("faults/*.c"))[:20]
    return ["env", "-u", "MAKEFLAGS", "make", "-s", f"-j{threads(fixed)}",
            f"VPATH={BENCH / 'faults'}",
            f"CFLAGS=-O2 -fopenmp -D_GNU_SOURCE -I{BENCH.parent}",
            *(f"{source.stem}.o" for source in sources)]


def xargs_jobs(workspace: Workspace, fixed: bool) -> Command:
    return shell("yes {} | head -24 | xargs -d '\\n' -n1 -P{} gzip -c",
                 workloads.prose(workspace, 1), threads(fixed))


def gzip_stage(workspace: Workspace, fixed: bool) -> Command:
    compressor = f"pigz -p{threads(True)}" if fixed else "gzip"
    return shell(f"grep e {{}} | {compressor}", workloads.prose(workspace, 32))


def graphicsmagick_threads(workspace: Workspace, fixed: bool) -> Command:
    return ["env", f"OMP_NUM_THREADS={threads(fixed)}", *workloads.graphicsmagick(workspace)]


def sqlite_sync(workspace: Workspace, fixed: bool) -> Command:
    workloads.require("sqlite3")
    insert = ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500) "
              "INSERT INTO sums SELECT sum(i * i) FROM n;\n")
    script = workloads.generated_file(
        workspace.folder / "inserts.sql",
        lambda _: b"CREATE TABLE sums(total);\n" + 600 * insert.encode())
    return ["sqlite3", "sums.db", f"PRAGMA synchronous={'OFF' if fixed else 'FULL'}",
            f".read '{script}'"]


SETTINGS = {
    pigz_threads: Expected("serial"),
    pbzip2_threads: Expected("serial"),
    xz_block: Expected("serial"),
    zstd_block: Expected("imbalance"),
    sort_parallel: Expected("serial"),
    make_jobs: Expected("serial", title="make *"),
    xargs_jobs: Expected("serial", title="xargs *"),
    gzip_stage: Expected("starvation", title="gzip *"),
    graphicsmagick_threads: Expected("serial"),
    sqlite_sync: Expected("io"),
}


def before_and_after(command: Callable[[Workspace, bool], Command], expected: Expected,
                     workspace: Workspace) -> Iterator[Row]:
    before, after = command(workspace, False), command(workspace, True)
    speedups, summaries = [], []
    for _ in range(workspace.repeats):
        speedups.append(workspace.run(before).wall_s / workspace.run(after).wall_s)
        summaries.append(workspace.run([*workspace.record, *before]).summary)
    yield from judge("record", expected, summaries, statistics.median(speedups), POINTS, tally)


def postgres_hot_row(workspace: Workspace) -> Iterator[Row]:
    """Transactions update one row, or any of many, and then go on working."""
    def load(database: Cluster, rows: int, launcher: Command = ()) -> tuple[float, Run]:
        with database.serving(launcher) as server:
            wall_s = server.bench(script, f"--define=rows={rows}", f"--client={2 * threads(True)}",
                                  "--transactions=100").wall_s
            return wall_s, server.stop()

    script = workspace.new_directory() / "transaction.sql"
    script.write_text("\\set account random(1, :rows)\nBEGIN;\n"
                      "UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :account;\n"
                      "SELECT sum(abalance) FROM pgbench_accounts;\nCOMMIT;\n")
    speedups, summaries = [], []
    with cluster(workspace) as database:
        for _ in range(workspace.repeats):
            speedups.append(load(database, 1)[0] / load(database, 10_000)[0])
            summaries.append(load(database, 1, workspace.record)[1].summary)
    yield from judge("record", Expected("contention", function="ProcSleep"), summaries,
                     statistics.median(speedups), POINTS, tally)


def overall(_: Workspace) -> Iterator[Row]:
    yield tally.median_error()
    yield from tally.ranges()


CHECKS: dict[str, Check] = {
    **{f"setting/{command.__name__}": functools.partial(before_and_after, command, expected)
       for command, expected in SETTINGS.items()},
    "setting/postgres_hot_row": postgres_hot_row,
    "setting/overall": overall,
}
