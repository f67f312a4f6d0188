"""Runs one program plain and under qprof, and says how the runs differ."""

import collections
import dataclasses
import itertools
import re
import shlex
import shutil
import signal
import statistics
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Optional

from bench.driver.suite import Row
from bench.driver.workloads import require
from bench.driver.workspace import TIME_LIMIT_S, Command, Failure, Process, Workspace

FIRST_PLAIN_RUNS = 3
# A run hangs once it has taken this many times as long as a plain one, and at least HANG_MIN_S.
HANG_FACTOR = 30
HANG_MIN_S = 15.0
PROFILE = "profile.json"


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    prepare: Callable[[Workspace], Command]  # builds what it needs, and returns the command
    needs: tuple[str, ...] = ()  # commands
    status: int = 0  # negative for a signal
    says: str = ""  # what the plain run must write to stderr, to show that it got that far
    varies: str = ""  # an expression for what changes from run to run in stderr, such as addresses
    environment: Mapping[str, str] = dataclasses.field(default_factory=dict)
    runs: int = 100
    quick: bool = False


@dataclasses.dataclass(frozen=True)
class Outcome:
    """What a run did. Its directory does not count in a comparison."""

    ending: str
    stdout: bytes
    stderr: bytes
    directory: Path = dataclasses.field(compare=False)


@dataclasses.dataclass(frozen=True)
class Difference:
    kind: str
    detail: str
    directory: Path


def describe_status(status: int) -> str:
    return f"exit {status}" if status >= 0 else f"signal {-status} ({signal.strsignal(-status)})"


def first_unequal_lines(expected: bytes, actual: bytes) -> str:
    pairs = itertools.zip_longest(expected.splitlines(True), actual.splitlines(True), fillvalue=b"")
    old, new = next(pair for pair in pairs if pair[0] != pair[1])
    return f"{new[:120]!r} instead of {old[:120]!r}"


def difference_between(expected: Outcome, actual: Outcome) -> Optional[Difference]:
    if actual == expected:
        return None
    if actual.ending != expected.ending:
        kind = "hang" if actual.ending == "a hang" else "status"
        detail = f"{actual.ending} instead of {expected.ending}"
    elif actual.stdout != expected.stdout:
        kind, detail = "stdout", first_unequal_lines(expected.stdout, actual.stdout)
    else:
        kind, detail = "stderr", first_unequal_lines(expected.stderr, actual.stderr)
    return Difference(kind, detail, actual.directory)


class Comparison:
    """Making one runs the program plain, which settles what is expected of it."""

    def __init__(self, case: Case, workspace: Workspace):
        require(*case.needs)
        self.case = case
        self.workspace = workspace
        self.command = [str(word) for word in case.prepare(workspace)]
        self.stack_counts: list[int] = []
        with self.start([], TIME_LIMIT_S) as process:
            self.expected = self.outcome_of(process)
        self.time_limit_s = max(HANG_MIN_S, HANG_FACTOR * process.elapsed_s())

        errors = (self.expected.directory / "stderr").read_text(errors="replace")
        if self.expected.ending != describe_status(case.status) or case.says not in errors:
            raise Failure(f"the case is at fault: its plain run is not as declared, and ends with "
                          f"{self.expected.ending}\n{errors[-2000:]}")
        if not self.expected.stdout:
            raise Failure("the case is at fault: it prints nothing to compare")

    def start(self, launcher: Command, time_limit_s: float) -> Process:
        return Process(self.workspace, [*launcher, *self.command], self.case.environment,
                       time_limit_s)

    def outcome_of(self, process: Process) -> Outcome:
        status = process.await_status()
        errors = re.sub(rb"(?m)^qprof: .*\n", b"", (process.directory / "stderr").read_bytes())
        if self.case.varies:
            errors = re.sub(self.case.varies.encode(), b"", errors)
        return Outcome("a hang" if process.timed_out else describe_status(status),
                       (process.directory / "stdout").read_bytes(), errors, process.directory)

    def confirm_plain(self, runs: int) -> None:
        for _ in range(runs):
            with self.start([], self.time_limit_s) as process:
                difference = difference_between(self.expected, self.outcome_of(process))
            if difference:
                raise Failure(f"the case is at fault: its plain runs disagree: {difference.detail}")
            shutil.rmtree(process.directory)

    def inspect_profile(self, directory: Path) -> Optional[Difference]:
        try:
            summary = self.workspace.summarize(directory / PROFILE)
        except Failure as failure:
            return Difference("profile", str(failure).strip().splitlines()[-1], directory)
        if not summary["threads"]:
            return Difference("profile", "it has no thread", directory)
        self.stack_counts.append(summary["trust"]["stacks"])
        return None

    def run_under(self, launcher: Command) -> Optional[Difference]:
        with self.start(launcher, self.time_limit_s) as process:
            difference = (difference_between(self.expected, self.outcome_of(process))
                          or self.inspect_profile(process.directory))
        if not difference:
            shutil.rmtree(process.directory)
        return difference


def recorder(workspace: Workspace) -> Command:
    return [workspace.qprof, "record", "-o", PROFILE, "--"]


def keep_evidence(comparison: Comparison, differences: list[Difference], folder: Path) -> None:
    shutil.copytree(comparison.expected.directory, folder / "plain", symlinks=True)
    for kind, directory in {found.kind: found.directory for found in differences}.items():
        directory.rename(folder / kind)
    settings = [f"{name}={value}" for name, value in comparison.case.environment.items()]
    words = ["env", *settings, *map(str, recorder(comparison.workspace)), *comparison.command]
    (folder / "command").write_text(shlex.join(words) + "\n")


def check(case: Case, workspace: Workspace) -> Iterator[Row]:
    evidence = workspace.folder / "differences" / case.name
    shutil.rmtree(evidence, ignore_errors=True)
    comparison = Comparison(case, workspace)
    comparison.confirm_plain(FIRST_PLAIN_RUNS - 1)

    results: list[Optional[Difference]] = []
    for _ in range(min(case.runs, workspace.repeats)):
        result = comparison.run_under(recorder(workspace))
        results.append(result)
        if result and result.kind == "hang":
            break
    differences = [result for result in results if result]
    if differences:
        keep_evidence(comparison, differences, evidence)
        # A program that is seldom erratic by itself must have the same chance to show it.
        comparison.confirm_plain(len(results))

    stacks = statistics.median(comparison.stack_counts or [0])
    yield Row("output, status and profile", f"{len(differences)} of {len(results)}",
              f"{stacks:.0f} stacks", "none", not differences)
    counts = collections.Counter(f"{found.kind}: {found.detail}" for found in differences)
    for description, count in counts.most_common(5):
        yield Row(f"  {count} × {description}", "")
    if differences:
        yield Row(f"  The command and what it wrote are in {evidence}", "")
