"""Measures several ways of running one piece of work, in turn, and compares them."""

import dataclasses
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence

from bench.driver import workloads
from bench.driver.suite import Row
from bench.driver.workspace import Command, Failure, Unavailable, Workspace

PLAIN, HOOKS, GPROF, UFTRACE, PERF = "plain", "empty hooks", "gprof", "uftrace", "perf"
FLOOR, LINKED, RECORD = "floor", "qprof, linked", "qprof record"
PEERS = (GPROF, UFTRACE, PERF)

PERF_LAUNCHER: Command = ["perf", "record", "--quiet", "--no-buildid-cache", "--call-graph",
                          "dwarf", "--"]
UFTRACE_LAUNCHER: Command = ["uftrace", "record", "--force"]


@dataclasses.dataclass
class Settings:
    peers: bool = True
    instructions: bool = False


SETTINGS = Settings()

Variants = Mapping[str, Callable[[], float]]
Samples = dict[str, list[float]]


def interleave(workspace: Workspace, variants: Variants, is_noisy: bool = False) -> Samples:
    """Runs every variant once a round, starting with another each round.

    Noisy work gets three times the rounds. A peer that this machine refuses, as most refuse perf,
    gets no samples.
    """
    samples: Samples = {name: [] for name in variants if SETTINGS.peers or name not in PEERS}
    order = list(samples)
    for _ in range(workspace.repeats * (3 if is_noisy else 1)):
        for name in list(order):
            try:
                if name in (UFTRACE, PERF):
                    workloads.require(name)
                with workspace.scratch():
                    samples[name].append(variants[name]())
            except (Failure, Unavailable) as error:
                if name not in PEERS:
                    raise
                print(f"  {name} did not run: {' '.join(str(error).split())[-200:]}")
                order.remove(name)
                del samples[name]
        order.append(order.pop(0))
    return samples


def with_spread(values: Sequence[float], form: str) -> str:
    """The median, and the median distance from it."""
    median = statistics.median(values)
    spread = statistics.median(abs(value - median) for value in values)
    return f"{form.format(median)} +-{spread / abs(median or 1):3.0%}"


def seconds_form(samples: Samples) -> tuple[float, str]:
    """A factor and a format that suit the smallest of the medians."""
    smallest = min(statistics.median(values) for values in samples.values())
    if smallest < 1e-5:
        return 1e9, "{:,.1f} ns"
    if smallest < 1e-3:
        return 1e6, "{:,.1f} us"
    return (1e3, "{:,.2f} ms") if smallest < 0.1 else (1.0, "{:.3f} s")


def time_rows(samples: Samples, reference: Callable[[str], tuple[str, bool]],
              target: str) -> Iterator[Row]:
    """A row for each variant. `reference` compares it with the baseline; qprof's are judged."""
    factor, form = seconds_form(samples)
    for name, values in samples.items():
        text, met = reference(name)
        row = Row(name, with_spread([value * factor for value in values], form), text)
        yield dataclasses.replace(row, target=target, met=met) if name in (LINKED, RECORD) else row


def ratios(samples: Samples, name: str, baseline: str) -> list[float]:
    """Within each round, so that a slow drift of the machine cancels."""
    return [value / base for value, base in zip(samples[name], samples[baseline])]


def ratio_rows(samples: Samples, baseline: str, limit: float) -> Iterator[Row]:
    def reference(name: str) -> tuple[str, bool]:
        values = ratios(samples, name, baseline)
        text = "" if name == baseline else with_spread(values, "{:.3f}x")
        return text, statistics.median(values) <= limit

    return time_rows(samples, reference, f"{limit:.3g}x {baseline}")


def difference_rows(samples: Samples, limit_s: float) -> Iterator[Row]:
    def reference(name: str) -> tuple[str, bool]:
        extra_s = statistics.median(value - base
                                    for value, base in zip(samples[name], samples[PLAIN]))
        return "" if name == PLAIN else f"{extra_s * 1e3:+,.1f} ms", extra_s <= limit_s

    return time_rows(samples, reference, f"{limit_s * 1e3:,.0f} ms more")
