"""Compares figures with the truth on an emulated machine with 16 CPUs. It needs the host to
itself."""

from bench.driver import suite
from bench.many import findings, sampling, scaling

options = suite.make_parser("make accuracy-many", __doc__, repeats=3).parse_args()
suite.run_suite(options, {"scaling": scaling.check, **sampling.CHECKS, **findings.CHECKS},
                suite.Row("", "measured", "the truth", "target"))
