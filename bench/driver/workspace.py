"""Builds the benchmark programs and runs them, with and without qprof."""

import contextlib
import dataclasses
import enum
import functools
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Optional, Union

BENCH = Path(__file__).resolve().parents[1]
TIME_LIMIT_S = 120

Json = dict[str, Any]
Command = Sequence[Union[str, int, Path]]
Environment = Optional[Mapping[str, str]]


class Failure(Exception):
    """A figure could not be measured."""


class Unavailable(Exception):
    """This machine does not allow a measurement."""


class Build(enum.Enum):
    PLAIN = "plain"
    EMPTY_HOOKS = "empty-hooks"
    FLOOR = "floor"
    LINKED = "linked"
    COUNTED = "counted"  # linked, and counting only the calls that are left after inlining
    GPROF = "gprof"


class Mode(enum.Enum):
    """The two ways to use qprof."""

    LINKED = "linked"
    RECORD = "record"


@dataclasses.dataclass(frozen=True)
class Program:
    source: str  # under bench/
    arguments: tuple[Union[str, int], ...] = ()
    environment: Environment = None
    compiler: str = "gcc"
    instrumented: bool = True  # when linked
    flags: tuple[str, ...] = ()


def parse_figures(text: str) -> dict[str, float]:
    """Reads the `name value` lines in which a program reports what it measured of itself."""
    return {name: float(value) for name, value in map(str.split, text.splitlines())}


def named(rows: Sequence[Json], name: str) -> Json:
    matches = [row for row in rows if row["name"] == name]
    if len(matches) != 1:
        raise Failure(f"{len(matches)} rows are named {name}: {[row['name'] for row in rows][:12]}")
    return matches[0]


@dataclasses.dataclass
class Run:
    """A command that has ended."""

    workspace: "Workspace"
    directory: Path
    output: bytes
    wall_s: float

    @functools.cached_property
    def figures(self) -> dict[str, float]:
        return parse_figures(self.output.decode())

    @functools.cached_property
    def profile(self) -> Json:
        profile: Json = json.loads((self.directory / "profile.json").read_bytes())
        return profile

    @functools.cached_property
    def summary(self) -> Json:
        return self.workspace.summarize(self.directory / "profile.json")


class Process:
    """A started command. Leaving its `with` block, or passing the time limit, ends it."""

    def __init__(self, workspace: "Workspace", command: Command, environment: Environment = None,
                 time_limit_s: float = TIME_LIMIT_S):
        self.workspace = workspace
        self.timed_out = False
        self.words = [str(word) for word in command]
        self.directory = workspace.new_directory()
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("QPROF_", "OMP_", "GOMP_", "KMP_", "DEBUGINFOD_"))}
        with open(self.directory / "stdout", "wb") as output, \
                open(self.directory / "stderr", "wb") as errors:
            self.started_s = time.perf_counter()
            self.child = subprocess.Popen(
                self.words, cwd=self.directory, env={**inherited, **(environment or {})},
                stdin=subprocess.DEVNULL, stdout=output, stderr=errors, start_new_session=True)
        # A wait with a time-out polls, which would blur short timings.
        self.timer = threading.Timer(time_limit_s, self._time_out)
        self.timer.start()

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.timer.cancel()
        self.kill()
        self.child.wait()

    @property
    def running(self) -> bool:
        return self.child.poll() is None

    def elapsed_s(self) -> float:
        return time.perf_counter() - self.started_s

    def kill(self) -> None:
        if self.child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.child.pid, signal.SIGKILL)

    def _time_out(self) -> None:
        self.timed_out = True
        self.kill()

    def await_status(self) -> int:
        """Waits for any end; a signal is negative. The command is not reaped, so its process group
        remains ours, and leaving the `with` block also ends what it left behind."""
        end = os.waitid(os.P_PID, self.child.pid, os.WEXITED | os.WNOWAIT)
        assert end
        return end.si_status if end.si_code == os.CLD_EXITED else -end.si_status

    def finish(self) -> Run:
        status = self.child.wait()
        wall_s = self.elapsed_s()
        if self.timed_out:
            raise Failure(f"{shlex.join(self.words)} did not end within {wall_s:.0f} s")
        if status != 0:
            errors = (self.directory / "stderr").read_text(errors="replace")[-2000:]
            raise Failure(f"{shlex.join(self.words)} ended with status {status}\n{errors}")
        return Run(self.workspace, self.directory, (self.directory / "stdout").read_bytes(), wall_s)


class Workspace:
    def __init__(self, build: Path, repeats: int):
        self.build_root = build.resolve()
        self.repeats = repeats
        self.folder = self.build_root / "bench"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.qprof = self.build_root / "bin" / "qprof"
        self.qprof_dump = self.build_root / "bin" / "qprof-dump"
        self.record: Command = [self.qprof, "record", "--"]
        self._scratch = self.folder

    @contextlib.contextmanager
    def scratch(self) -> Iterator[None]:
        """What commands write meanwhile is deleted afterwards. Unlike /tmp, it is on a disk."""
        with tempfile.TemporaryDirectory(dir=self.folder, prefix="scratch-") as directory:
            outer, self._scratch = self._scratch, Path(directory)
            try:
                yield
            finally:
                self._scratch = outer

    @contextlib.contextmanager
    def kept(self, name: str) -> Iterator[None]:
        """Like scratch(), but the profiles are numbered in their order, and saved."""
        folder = self.folder / "kept" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        with self.scratch():
            yield
            profiles = sorted(self._scratch.rglob("profile.json"), key=os.path.getmtime)
            for number, profile in enumerate(profiles, 1):
                shutil.copy(profile, folder / f"{number}.json")

    def new_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def run(self, command: Command, environment: Environment = None) -> Run:
        with Process(self, command, environment) as process:
            return process.finish()

    def attach(self, pid: int, *options: str) -> Command:
        return [self.qprof, "record", "--pid", pid, *options]

    def summarize(self, profile: Path, *options: Union[str, int]) -> Json:
        run = self.run([self.qprof_dump, "--format", "json", *options, profile])
        summary: Json = json.loads(run.output)
        # The driver itself keeps runs off the machine's other CPUs, which is no fault of theirs.
        summary["findings"] = [finding for finding in summary["findings"]
                               if finding["cause"] != "binding"
                               or finding["lost_share"] is not None]
        return summary

    def _compile(self, source: Path, output: Path, compiler: str, flags: Command) -> Path:
        inputs = [source, Path(__file__), *BENCH.rglob("*.h")]
        if not output.exists() or any(path.stat().st_mtime > output.stat().st_mtime
                                      for path in inputs):
            driver = [compiler] if source.suffix != ".cpp" else [
                "clang++" if compiler == "clang" else "g++", "-std=gnu++20"]
            openmp = ["-fopenmp"] if "#pragma omp" in source.read_text() else []
            self.run([*driver, "-O2", "-g", "-Wall", "-Wextra", "-pthread", "-D_GNU_SOURCE",
                      *openmp, f"-I{BENCH.parent}", source, *flags, "-o", output])
        return output

    def shared_library(self, source: str, flags: Command = ()) -> Path:
        return self._compile(BENCH / source, self.folder / f"lib{Path(source).stem}.so", "gcc",
                             ["-shared", "-fPIC", *flags])

    def link_flags(self, build: Build, compiler: str = "gcc") -> list[str]:
        if build is Build.COUNTED:
            found = self.run(["pkg-config", "--cflags", "--libs", f"qprof-{compiler}"],
                             {"PKG_CONFIG_PATH": str(self.build_root / "lib" / "pkgconfig")})
            return shlex.split(found.output.decode())
        if build in (Build.EMPTY_HOOKS, Build.FLOOR):
            return [str(self.shared_library(f"driver/{build.name.lower()}.c",
                                            ["-fno-tree-vectorize", "-falign-functions=64"]))]
        if build is Build.LINKED:
            libraries = self.build_root / "lib"
            return [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lqprof"]
        return ["-pg"] if build is Build.GPROF else []

    def command(self, program: Program, build: Build = Build.PLAIN) -> Command:
        """Compiles the program if need be, and returns its command line."""
        source = BENCH / program.source
        flags = [*program.flags, *self.link_flags(build, program.compiler)]
        variant = f"{program.compiler}-{build.value}{''.join(program.flags)}"
        if program.instrumented and build in (Build.EMPTY_HOOKS, Build.FLOOR, Build.LINKED):
            flags.append("-finstrument-functions")
            variant += "-instrumented"
        output = self.folder / variant / source.stem
        output.parent.mkdir(exist_ok=True)
        return [self._compile(source, output, program.compiler, flags), *program.arguments]

    def run_plain(self, program: Program, launcher: Command = ()) -> Run:
        return self.run([*launcher, *self.command(program)], program.environment)

    def run_profiled(self, program: Program, mode: Mode, launcher: Command = ()) -> Run:
        if mode is Mode.RECORD:
            return self.run_plain(program, [*launcher, *self.record])
        return self.run([*launcher, *self.command(program, Build.LINKED)], program.environment)

    def run_attached(self, program: Program, launcher: Command = ()) -> Run:
        """qprof's run, from just after the program has started."""
        with Process(self, [*launcher, *self.command(program)], program.environment) as process:
            run = self.run(self.attach(process.child.pid))
            process.finish()
        return run

    def repeat(self, program: Program, mode: Mode, launcher: Command = ()) -> list[Run]:
        return [self.run_profiled(program, mode, launcher) for _ in range(self.repeats)]

    def measured(self, command: Command, file: str = "times") -> Command:
        """The command, run so that kernel_times() can tell what it alone took."""
        return [*self.command(Program("driver/measure.c")), file, *command]


def kernel_times(run: Run, file: str = "times") -> dict[str, float]:
    return parse_figures((run.directory / file).read_text())


def allowed_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))
