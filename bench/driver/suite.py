"""The command line and the table of results that the drivers share."""

import argparse
import collections
import dataclasses
import os
import platform
import re
import signal
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Optional

from bench.driver.workspace import Failure, Unavailable, Workspace, allowed_cpus

NOISY_SHARE = 0.05


@dataclasses.dataclass(frozen=True)
class Row:
    what: str
    figure: str
    reference: str = ""
    target: str = ""
    met: Optional[bool] = None  # None for a row that is only there to compare with
    is_undecided: bool = False  # the target lies within the figure's interval


Check = Callable[[Workspace], Iterable[Row]]


def print_row(row: Row, verdict: str) -> None:
    what = row.what if len(row.what) <= 44 or not row.figure else f"{row.what}\n{'':46}"
    line = f"  {what:44} {row.figure:>24} {row.reference:>24}  {row.target:20} {verdict}"
    print(line.rstrip(), flush=True)


class NoiseMeter:
    """The share of our CPUs taken by other processes and the hypervisor since it was made."""

    def __init__(self) -> None:
        self.start = self.read()

    @staticmethod
    def read() -> tuple[float, float]:
        ours = {f"cpu{cpu}" for cpu in allowed_cpus()}
        lines = map(str.split, Path("/proc/stat").read_text().splitlines())
        ticks = [list(map(int, words[1:9])) for words in lines if words[0] in ours]
        total_s = sum(sum(cpu) for cpu in ticks) / os.sysconf("SC_CLK_TCK")
        idle_s = sum(cpu[3] + cpu[4] for cpu in ticks) / os.sysconf("SC_CLK_TCK")
        return total_s - idle_s - sum(os.times()[:4]), total_s

    def share(self) -> float:
        foreign_s, total_s = (now - start for now, start in zip(self.read(), self.start))
        return foreign_s / max(total_s, 1.0)


def run_check(name: str, check: Check, workspace: Workspace, timed: bool,
              keep: bool) -> Iterable[str]:
    """Prints the check's rows and yields their verdicts."""
    print(name, flush=True)
    noise = NoiseMeter()
    try:
        with workspace.kept(name) if keep else workspace.scratch():
            for row in check(workspace):
                verdict = {True: "met", False: "MISSED", None: ""}[row.met]
                verdict = "undecided" if row.is_undecided else verdict
                print_row(row, verdict)
                yield verdict
    except Unavailable as reason:
        print(f"  skipped: {reason}")
        yield "skipped"
    except (Failure, OSError, LookupError, TypeError, ValueError, ZeroDivisionError) as error:
        print(f"  MISSED, as it could not be measured. {type(error).__name__}: {error}")
        yield "MISSED"
    if timed and noise.share() > NOISY_SHARE:
        print(f"  (other processes and the hypervisor took {noise.share():.0%} of the CPUs)")


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{model[1] if model else platform.machine()}, {len(allowed_cpus())} CPUs, "
            f"Linux {platform.release()}, {' '.join(platform.libc_ver())}")


def make_parser(command: str, description: str, repeats: int,
                repeats_help: str = "runs behind each figure") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(usage=f'{command} ARGS="[OPTION...] [PATTERN...]"',
                                     description=description)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN",
                        help="run only the checks whose names match one of these expressions")
    parser.add_argument("--list", action="store_true", help="print the names and run nothing")
    parser.add_argument("--repeats", type=int, default=repeats, metavar="N",
                        help=f"{repeats_help} (default %(default)s)")
    parser.add_argument("--cpus", type=int, default=8, metavar="N",
                        help="use at most this many CPUs (default %(default)s)")
    parser.add_argument("--build", type=Path, default=Path("build"), metavar="DIR",
                        help="where qprof was built")
    parser.add_argument("--keep", action="store_true",
                        help="leave each check's profiles under DIR/bench/kept")
    return parser


def run_suite(options: argparse.Namespace, checks: Mapping[str, Check], headings: Row,
              timed: bool = True) -> None:
    """Runs the selected checks, and exits with status 1 if any target was missed.
    Timed checks are spoiled by other load."""
    names = [name for name in checks if re.search("|".join(options.patterns), name)]
    if not names:
        sys.exit("No check has such a name; --list prints them.")
    if options.list:
        print(*names, sep="\n")
        return
    if options.repeats < 1 or min(options.cpus, len(allowed_cpus())) < 2:
        sys.exit("This needs at least one repeat and two CPUs.")

    # An orderly exit ends the running command, and removes its files and its cgroup.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    os.sched_setaffinity(0, allowed_cpus()[:options.cpus])
    workspace = Workspace(options.build, options.repeats)
    print(f"{describe_machine()}; {'rounds:' if timed else 'runs of each: up to'} "
          f"{options.repeats}")
    print_row(headings, "")
    verdicts = {name: list(run_check(name, checks[name], workspace, timed, options.keep))
                for name in names}
    counts = collections.Counter(verdict for name in names for verdict in verdicts[name])
    if counts["MISSED"]:
        print("Missed in:", *(name for name in names if "MISSED" in verdicts[name]))
    undecided = f"{counts['undecided']} undecided, " if counts["undecided"] else ""
    print(f"{counts['met']} met, {counts['MISSED']} missed, {undecided}{counts['skipped']} skipped")
    sys.exit(1 if counts["MISSED"] else 0)
