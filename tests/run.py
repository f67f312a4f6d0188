"""Runs unit test programs and end-to-end test classes side by side, and counts the results.

A class with `exclusive = True` runs while no other test does.
"""

import argparse
import collections
import concurrent.futures
import dataclasses
import multiprocessing
import re
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UNIT_TIME_LIMIT_S = 120
CUNIT_TOTALS = re.compile(r"^ +tests +\d+ +\d+ +(\d+) +(\d+) +(\d+)$", re.MULTILINE)


@dataclasses.dataclass
class Outcome:
    name: str
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    details: str = ""
    seconds: float = 0.0


def run_unit(program):
    outcome = Outcome("unit/" + "/".join(Path(program).parts[-2:]))
    done = subprocess.run(["timeout", "--verbose", str(UNIT_TIME_LIMIT_S), program], cwd=ROOT,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    if totals := CUNIT_TOTALS.search(done.stdout):
        outcome.passed, outcome.failed, outcome.skipped = map(int, totals.groups())
    if done.returncode != 0 or outcome.failed or not totals:
        outcome.failed = max(outcome.failed, 1)
        outcome.details = f"{done.stdout}\nexit status {done.returncode}\n"
    return outcome


class Result(unittest.TestResult):
    passed = 0

    def addSuccess(self, test):
        self.passed += 1

    def addFailure(self, test, err):
        super().addFailure(test, self.with_evidence(test, err))

    def addError(self, test, err):
        super().addError(test, self.with_evidence(test, err))

    def addSubTest(self, test, subtest, err):
        super().addSubTest(test, subtest, err and self.with_evidence(test, err))

    @staticmethod
    def with_evidence(test, err):
        if hasattr(test, "keep_profiles"):
            test.keep_profiles()
        return err


def run_class(name):
    result = Result()
    result.buffer = True
    unittest.TestSuite(CLASSES[name]).run(result)
    problems = result.failures + result.errors
    problems += [(test, "was expected to fail") for test in result.unexpectedSuccesses]
    skips = result.skipped + [(test, "expected failure") for test, _ in result.expectedFailures]
    details = [f"---- {test}\n{trace}\n" for test, trace in problems]
    details += [f"     skipped {test}: {reason}\n" for test, reason in skips]
    return Outcome(name, result.passed, len(problems), len(skips), "".join(details))


def timed(run, name):
    started = time.monotonic()
    outcome = run(name)
    outcome.seconds = time.monotonic() - started
    return outcome


def flatten(suite):
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


# The selected tests by class. The workers inherit it.
CLASSES = collections.defaultdict(list)


def find_classes(words):
    """A word that names a file selects that file; any other, the tests whose names contain it."""
    folder = ROOT / "tests" / "e2e"
    prefixes = [f"test_{Path(word).stem.removeprefix('test_')}." for word in words]
    patterns = [prefix if (folder / f"{prefix}py").exists() else word
                for word, prefix in zip(words, prefixes)]
    for test in flatten(unittest.defaultTestLoader.discover(str(folder))):
        if not patterns or any(pattern in test.id() + "." for pattern in patterns):
            CLASSES[test.id().rpartition(".")[0]].append(test)


def run_all(jobs, workers):
    context = multiprocessing.get_context("fork")
    with concurrent.futures.ProcessPoolExecutor(workers, context) as pool:
        futures = [pool.submit(timed, *job) for job in jobs]
        for future in concurrent.futures.as_completed(futures):
            outcome = future.result()
            print(f"{'FAIL' if outcome.failed else 'ok':4} {outcome.name} "
                  f"({outcome.passed} passed, {outcome.seconds:.1f} s)\n{outcome.details}",
                  end="", flush=True)
            yield outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--unit", nargs="*", default=[], metavar="PROGRAM")
    parser.add_argument("--e2e", nargs="*", metavar="NAME", help="all of them if none is named")
    options = parser.parse_args()
    # A shell's background job ignores these, and so would the programs that tests end with them.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    if options.e2e is not None:
        find_classes(options.e2e)

    alone = [name for name, tests in CLASSES.items() if getattr(tests[0], "exclusive", False)]
    together = [(run_unit, program) for program in options.unit]
    together += [(run_class, name) for name in CLASSES if name not in alone]
    outcomes = list(run_all(together, options.jobs))
    outcomes += run_all([(run_class, name) for name in alone], 1)
    if not outcomes:
        sys.exit("no test matches")

    passed, failed, skipped = (sum(getattr(outcome, count) for outcome in outcomes)
                               for count in ("passed", "failed", "skipped"))
    if failed:
        print("Failed:", *(outcome.name for outcome in outcomes if outcome.failed))
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
