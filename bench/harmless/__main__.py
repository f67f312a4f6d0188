"""Runs real programs plain and under qprof record, and compares what they do.
docs/harmless.md has the method."""

import functools
import resource

from bench.driver import suite
from bench.harmless import cases, compare, controls

parser = suite.make_parser("make harmless", __doc__, repeats=100,
                           repeats_help="the most runs of a program under qprof")
parser.add_argument("--quick", action="store_true", help="only the cases that CI runs")
options = parser.parse_args()
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # some of the programs are meant to crash
checks: dict[str, suite.Check] = {"controls": controls.check}
for case in cases.CASES:
    if case.quick or not options.quick:
        checks[case.name] = functools.partial(compare.check, case)
suite.run_suite(options, checks, suite.Row("", "runs that differ", "in a profile", "target"),
                timed=False)
