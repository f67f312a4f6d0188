"""Runs real programs plain and under qprof record, and compares what they do.

Output and exit status must be those of three plain runs, apart from qprof's own messages and the
addresses in a crash report, and each profile must be readable. A case runs 20 times if it is slow.
`controls` does each kind of harm on purpose, and fails unless the comparison finds it.

build/bench/differences/CASE/ keeps the files of runs that differ; repeat one with `sh command` in
an empty directory. A new case is a line in cases.py, and a package in .ci/packages/harmless.txt.
"""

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
