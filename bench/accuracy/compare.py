"""Rows that set qprof's figure beside the truth, over several runs."""

import statistics
from collections.abc import Iterable, Sequence

from bench.driver.suite import Row

# qprof's figure and the true one, from the same run.
Pair = tuple[float, float]


def medians(pairs: Sequence[Pair]) -> Pair:
    return (statistics.median(figure for figure, _ in pairs),
            statistics.median(truth for _, truth in pairs))


def within(what: str, pairs: Iterable[Pair], tolerance: float, target: str, form: str) -> Row:
    """Shows and judges the run with the median error: each figure has its own run's truth."""
    runs = sorted(pairs, key=lambda pair: abs(pair[0] - pair[1]))
    figure, truth = runs[len(runs) // 2]
    return Row(what, form.format(figure), form.format(truth), target,
               abs(figure - truth) <= tolerance)


def within_points(what: str, pairs: Iterable[Pair], points: int) -> Row:
    return within(what, pairs, points / 100, f"within {points} points", "{:.1%}")


def within_percent(what: str, pairs: Iterable[Pair], percent: float, at_least: float = 0) -> Row:
    runs = list(pairs)
    tolerance = medians(runs)[1] * percent / 100
    target = f"within {percent:g}%" if tolerance >= at_least else f"within {at_least:.3f} s"
    return within(what, runs, max(tolerance, at_least), target, "{:.3f} s")


def exact(what: str, pairs: Iterable[Pair]) -> Row:
    """Shows the worst run."""
    figure, truth = max(pairs, key=lambda pair: abs(pair[0] - pair[1]))
    return Row(what, f"{figure:,.0f}", f"{truth:,.0f}", "exact in every run", figure == truth)
