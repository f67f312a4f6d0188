"""Measures several ways of running one piece of work, in turn, and compares them."""

import dataclasses
import statistics
from collections.abc import Callable, Iterator, Mapping
from typing import Optional, TypeVar

from bench.driver import workloads
from bench.driver.interval import interval, judged, ratio_interval
from bench.driver.suite import Row
from bench.driver.workspace import Command, Failure, Unavailable, Workspace

PLAIN, HOOKS, GPROF, UFTRACE, PERF = "plain", "empty hooks", "gprof", "uftrace", "perf"
FLOOR, LINKED, RECORD, ATTACHED = "floor", "qprof, linked", "qprof record", "qprof record -p"
PEERS = (GPROF, UFTRACE, PERF)
SLOW_PEERS = (UFTRACE, PERF)

PERF_LAUNCHER: Command = ["perf", "record", "--quiet", "--no-buildid-cache", "--call-graph",
                          "dwarf", "--"]
UFTRACE_LAUNCHER: Command = ["uftrace", "record", "--force"]


@dataclasses.dataclass
class Settings:
    peers: bool = True
    instructions: bool = False
    patience_s: float = 75


SETTINGS = Settings()

Samples = dict[str, list[float]]
Figure = TypeVar("Figure")


def interleave(workspace: Workspace, variants: Mapping[str, Callable[[], Figure]],
               is_noisy: bool = False, slow_peer_rounds: int = 3,
               needs_more: Callable[[dict[str, list[Figure]]], bool] = lambda _: False
               ) -> dict[str, list[Figure]]:
    """Runs every variant once a round, starting with another each round.

    Noisy work gets three times the rounds, and any gets more while it `needs_more`. Slow peers
    take part only in the first few. One that this machine refuses, as most refuse perf, gets no
    samples.
    """
    samples: dict[str, list[Figure]] = {name: [] for name in variants
                                        if SETTINGS.peers or name not in PEERS}
    order = list(samples)
    least = workspace.repeats * (3 if is_noisy else 1)
    while max(map(len, samples.values())) < least or needs_more(samples):
        for name in list(order):
            if name in SLOW_PEERS and len(samples[name]) == slow_peer_rounds:
                order.remove(name)
                continue
            try:
                if name in SLOW_PEERS:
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


def seconds_form(samples: Samples) -> tuple[float, str]:
    """A factor and a format that suit the smallest of the medians."""
    smallest = min(statistics.median(values) for values in samples.values())
    if smallest < 1e-5:
        return 1e9, "{:,.1f} ns"
    if smallest < 1e-3:
        return 1e6, "{:,.1f} us"
    return (1e3, "{:,.2f} ms") if smallest < 0.1 else (1.0, "{:.3f} s")


def time_rows(samples: Samples, reference: Callable[[str], tuple[str, Optional[bool]]],
              target: str) -> Iterator[Row]:
    """A row for each variant. `reference` compares it with the baseline; qprof's are judged."""
    factor, form = seconds_form(samples)
    for name, values in samples.items():
        text, met = reference(name)
        cells = name, form.format(factor * statistics.median(values)), text
        yield judged(*cells, target, met) if name in (LINKED, RECORD, ATTACHED) else Row(*cells)


def ratio_rows(samples: Samples, baseline: str, limit: float) -> Iterator[Row]:
    def reference(name: str) -> tuple[str, Optional[bool]]:
        ratio = ratio_interval(samples[name], samples[baseline])
        return "" if name == baseline else ratio.format(".3f", "x"), ratio.is_at_most(limit)

    return time_rows(samples, reference, f"{limit:.3g}x {baseline}")


def difference_rows(samples: Samples, limit_s: float) -> Iterator[Row]:
    def reference(name: str) -> tuple[str, Optional[bool]]:
        extra_ms = interval([1e3 * (value - base)
                             for value, base in zip(samples[name], samples[PLAIN])])
        return ("" if name == PLAIN else extra_ms.format("+.1f", " ms"),
                extra_ms.is_at_most(1e3 * limit_s))

    return time_rows(samples, reference, f"{limit_s * 1e3:,.0f} ms more")
