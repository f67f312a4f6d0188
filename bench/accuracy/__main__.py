"""Prints qprof's figures beside the true ones. docs/accuracy.md has the method."""

from bench.accuracy import figures, findings, hidden_costs, real, settings, sharing
from bench.driver import suite
from bench.overhead import operations

suite.run_suite(
    suite.make_parser("make accuracy", __doc__, repeats=5).parse_args(),
    {**figures.CHECKS, **findings.CHECKS, **real.CHECKS, **settings.CHECKS,
     **hidden_costs.CHECKS, **sharing.CHECKS, **operations.DISTORTION_CHECKS},
    suite.Row("", "qprof", "truth", "target"))
