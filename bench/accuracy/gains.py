"""Judges a finding, and the gain that it predicts, against a fix that was made and timed."""

import dataclasses
import fnmatch
import statistics
from collections.abc import Iterator, Sequence
from typing import Optional

from bench.driver.suite import Row
from bench.driver.workspace import Json, Unavailable

GAIN_KEYS = "speedup_low", "predicted_speedup", "speedup_high"


@dataclasses.dataclass(frozen=True)
class Expected:
    """The object, function and title are shell patterns. A finding without the first two has -."""

    cause: str
    object: str = "*"
    function: str = "*"
    rank: int = 0  # among the findings
    title: str = "*"

    def finding(self, summary: Json) -> Optional[Json]:
        findings: list[Json] = summary["findings"]
        return findings[self.rank] if self.rank < len(findings) else None

    def is_met_by(self, finding: Optional[Json]) -> bool:
        return finding is not None and finding["cause"] == self.cause and all(
            fnmatch.fnmatchcase(finding[field] or "-", getattr(self, field))
            for field in ("object", "function", "title"))


@dataclasses.dataclass(frozen=True)
class Tolerance:
    share: float
    of_saving: bool = False  # it is a difference in the share of the time that the fix saves

    def __str__(self) -> str:
        return f"within {100 * self.share:.0f}" + (" points" if self.of_saving else "%")

    def allows(self, predicted: float, measured: float) -> bool:
        error = 1 / measured - 1 / predicted if self.of_saving else predicted / measured - 1
        return abs(error) <= self.share


POINTS = Tolerance(0.1, of_saving=True)


@dataclasses.dataclass(frozen=True)
class Outcome:
    low: float
    predicted: float
    high: float
    measured: float


class Tally:
    """The predictions of a group of checks, so far."""

    def __init__(self) -> None:
        self._outcomes: list[Outcome] = []

    def add(self, label: str, outcome: Outcome, tolerance: Tolerance) -> Row:
        self._outcomes.append(outcome)
        return Row(label, f"{outcome.predicted:.2f}x ({outcome.low:.2f}-{outcome.high:.2f})",
                   f"{outcome.measured:.2f}x", str(tolerance),
                   tolerance.allows(outcome.predicted, outcome.measured))

    @property
    def outcomes(self) -> list[Outcome]:
        if not self._outcomes:
            raise Unavailable("no gain was measured")
        return self._outcomes

    def median_error(self, at_most: Optional[float] = None) -> Row:
        error = statistics.median(abs(each.predicted / each.measured - 1) for each in self.outcomes)
        row = Row(f"median error of {len(self.outcomes)} predictions", f"{error:.1%}")
        if at_most is None:
            return row
        return dataclasses.replace(row, target=f"at most {at_most:.0%}", met=error <= at_most)

    def ranges(self) -> Iterator[Row]:
        count = len(self.outcomes)
        inside = sum(each.low <= each.measured <= each.high for each in self.outcomes)
        yield Row("measured gains within their range", f"{inside} of {count}", "", "four in five",
                  5 * inside >= 4 * count)
        span = statistics.median((each.high - each.low) / 2 / each.predicted
                                 for each in self.outcomes)
        yield Row("median range", f"±{span:.1%}", "", "under ±15%", span < 0.15)


def describe(finding: Optional[Json]) -> str:
    if finding is None:
        return "none"
    return " ".join(finding[field] for field in ("cause", "object", "function") if finding[field])


def judge(label: str, expected: Expected, summaries: Sequence[Json], speedup: float,
          tolerance: Tolerance, tally: Tally) -> Iterator[Row]:
    findings = [expected.finding(summary) for summary in summaries]
    right = sum(map(expected.is_met_by, findings))
    met = 2 * right > len(findings)
    typical = statistics.mode(describe(finding) for finding in findings
                              if expected.is_met_by(finding) == met)
    yield Row(f"{label}: {typical}", f"{right} of {len(findings)} runs", "", "the known fault", met)
    if not met:
        yield Row(f"  known: {expected}", "")

    low, predicted, high = (statistics.median(finding[key] if finding else 1.0
                                              for finding in findings) for key in GAIN_KEYS)
    yield tally.add(f"{label}: speed-up if fixed", Outcome(low, predicted, high, speedup),
                    tolerance)
