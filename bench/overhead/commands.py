"""What it costs to start and finish a command under qprof."""

from collections.abc import Callable, Iterator
from pathlib import Path

from bench.driver.suite import Check, Row
from bench.driver.workspace import Build, Command, Program, Workspace, kernel_times
from bench.overhead.compare import (GPROF, LINKED, PERF, PERF_LAUNCHER, PLAIN, RECORD, UFTRACE,
                                    UFTRACE_LAUNCHER, difference_rows, interleave)

DEBUG_INFORMATION_BYTES = 100_000_000


def start_finish(workspace: Workspace) -> Iterator[Row]:
    def timer(build: Build, launcher: Command = ()) -> Callable[[], float]:
        command = [*launcher, *workspace.command(Program("overhead/trivial.c"), build)]
        return lambda: workspace.run(command).wall_s

    return difference_rows(interleave(workspace, {
        PLAIN: timer(Build.PLAIN),
        LINKED: timer(Build.LINKED),
        RECORD: timer(Build.PLAIN, workspace.record),
        GPROF: timer(Build.GPROF),
        UFTRACE: timer(Build.GPROF, UFTRACE_LAUNCHER),
        PERF: timer(Build.PLAIN, PERF_LAUNCHER),
    }), 0.015)


def large_unit() -> str:
    """C with many types, functions and locks, all static, that runs them all at start-up."""
    parts = ["#include <pthread.h>\nstatic volatile long sink;"]
    for index in range(400):
        fields = "".join(f"long field_{index}_{field};" for field in range(40))
        parts.append(f"""
            static struct record_{index} {{ {fields} pthread_mutex_t lock; }} record_{index};
            __attribute__((noinline)) static void step_{index}(struct record_{index} *record) {{
                pthread_mutex_lock(&record->lock);
                for (long i = 0; i < 50000; i++) sink = i;
                pthread_mutex_unlock(&record->lock);
            }}""")
    calls = "\n".join(f"step_{index}(&record_{index});" for index in range(0, 400, 8))
    kept = ", ".join(f"step_{index}, &record_{index}" for index in range(400))
    return "\n".join([*parts, f"__attribute__((used)) static void *const kept[] = {{ {kept} }};",
                      f"__attribute__((constructor)) static void run(void) {{ {calls} }}"])


def large_program(workspace: Workspace) -> Path:
    """Links one generated unit as often as it takes to reach the size."""
    program = workspace.folder / "large_debug_information"
    if not program.exists():
        source = workspace.new_directory() / "unit.c"
        source.write_text(large_unit())
        unit = workspace.run(["gcc", "-O1", "-g", "-c", source]).directory / "unit.o"
        sections = map(str.split, workspace.run(["size", "-A", unit]).output.decode().splitlines())
        # The linker merges the copies' strings, so those do not count.
        unit_bytes = sum(int(words[1]) for words in sections if words
                         and words[0].startswith(".debug") and not words[0].endswith("str"))
        workspace.run(["gcc", "-pthread", Path(__file__).with_name("trivial.c"),
                       *[unit] * (DEBUG_INFORMATION_BYTES // unit_bytes + 1), "-o", program])
    return program


def debug_information(workspace: Workspace) -> Iterator[Row]:
    command = workspace.measured([large_program(workspace)])

    def outside_program_s(launcher: Command) -> float:
        run = workspace.run([*launcher, *command])
        return run.wall_s - kernel_times(run)["wall_s"]

    return difference_rows(interleave(workspace, {
        PLAIN: lambda: outside_program_s([]),
        RECORD: lambda: outside_program_s(workspace.record),
    }), 1.0)


CHECKS: dict[str, Check] = {
    "start_finish": start_finish,
    "debug_information": debug_information,
}
