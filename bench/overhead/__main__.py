"""Measures what qprof and its peers cost. docs/overhead.md has the method."""

from bench.driver import suite
from bench.overhead import attached, commands, compare, operations, resources, scale, top

parser = suite.make_parser("make bench", __doc__, repeats=7)
parser.add_argument("--no-peers", action="store_true", help="leave out gprof, uftrace and perf")
parser.add_argument("--instructions", action="store_true",
                    help="add instruction counts from callgrind, for single-threaded work")
options = parser.parse_args()
compare.SETTINGS.peers = not options.no_peers
compare.SETTINGS.instructions = options.instructions
suite.run_suite(options, {**operations.CHECKS, **commands.CHECKS, **resources.CHECKS,
                          **scale.CHECKS, **attached.CHECKS, **top.CHECKS},
                suite.Row("", "median, spread", "against the baseline", "target"))
