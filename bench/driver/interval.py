"""95% confidence intervals, and targets that are judged only when an interval decides them."""

import dataclasses
import itertools
import math
import statistics
from collections.abc import Sequence
from typing import Optional

from bench.driver.suite import Row

NORMAL_QUANTILE = 1.96
STUDENT_QUANTILES = {2: 12.706, 3: 4.303, 4: 3.182, 5: 2.776}  # by the number of values


@dataclasses.dataclass(frozen=True)
class Interval:
    centre: float
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    def is_at_most(self, limit: float) -> Optional[bool]:
        """None if the limit lies inside."""
        return True if self.high <= limit else False if self.low > limit else None

    def is_at_least(self, limit: float) -> Optional[bool]:
        return True if self.low >= limit else False if self.high < limit else None

    def format(self, form: str, unit: str = "") -> str:
        return f"{self.centre:{form}}{unit} [{self.low:{form}}, {self.high:{form}}]"


def interval(values: Sequence[float]) -> Interval:
    """Hodges and Lehmann's estimate with Wilcoxon's interval: nearly as narrow as the mean's, and
    unmoved by a few disturbed runs. That needs six values, so fewer get the mean and Student's."""
    count = len(values)
    if count == 1:
        return Interval(values[0], -math.inf, math.inf)
    if count in STUDENT_QUANTILES:
        mean = statistics.fmean(values)
        reach = STUDENT_QUANTILES[count] * statistics.stdev(values) / math.sqrt(count)
        return Interval(mean, mean - reach, mean + reach)
    means = sorted((one + other) / 2
                   for one, other in itertools.combinations_with_replacement(values, 2))
    reach = NORMAL_QUANTILE * math.sqrt(count * (count + 1) * (2 * count + 1) / 24)
    outside = max(0, math.floor(len(means) / 2 - reach - 0.5))
    return Interval(statistics.median(means), means[outside], means[-1 - outside])


def ratio_interval(values: Sequence[float], bases: Sequence[float]) -> Interval:
    """Of ratios within rounds, so that a slow drift of the machine cancels. Their logarithms are
    symmetric, as the method needs."""
    logs = interval([math.log(value / base) for value, base in zip(values, bases)])
    return Interval(*map(math.exp, dataclasses.astuple(logs)))


def judged(what: str, figure: str, reference: str, target: str, met: Optional[bool]) -> Row:
    return Row(what, figure, reference, target, met, is_undecided=met is None)


def bounded(what: str, values: Sequence[float], limit: float, form: str, unit: str = "") -> Row:
    found = interval(values)
    return judged(what, found.format(form, unit), "", f"at most {limit:{form}}{unit}",
                  found.is_at_most(limit))
