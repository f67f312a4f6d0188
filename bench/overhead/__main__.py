"""Measures what qprof and its peers cost. docs/overhead.md has the method."""

from bench.driver import suite
from bench.overhead import (attached, commands, compare, operations, real, resources, scale,
                            snapshots, top)

parser = suite.make_parser("make bench", __doc__, repeats=7)
parser.add_argument("--no-peers", action="store_true", help="leave out gprof, uftrace and perf")
parser.add_argument("--instructions", action="store_true",
                    help="add instruction counts from callgrind, for single-threaded work")
parser.add_argument("--patience", type=float, default=compare.SETTINGS.patience_s, metavar="S",
                    help="seconds for which a real program gets more rounds (default %(default)s)")
options = parser.parse_args()
compare.SETTINGS.peers = not options.no_peers
compare.SETTINGS.instructions = options.instructions
compare.SETTINGS.patience_s = options.patience
suite.run_suite(options, {**operations.CHECKS, **real.CHECKS, **commands.CHECKS, **snapshots.CHECKS,
                          **resources.CHECKS, **scale.CHECKS, **attached.CHECKS, **top.CHECKS},
                suite.Row("", "figure [95% interval]", "against the baseline", "target"))
