"""For the programs in tests/programs/unharmed/, which must behave as they do without qprof."""

import contextlib
import ctypes
import functools
import os
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

import harness
import scenarios

SYS_PIDFD_SEND_SIGNAL = 424
WAYS = "linked", "recorded"
NOBODY = 65534
needs_root = unittest.skipUnless(os.geteuid() == 0, "needs root")


def tally(run):
    """How often the program's processes took the lock in tally()."""
    return sum(row["acquisitions"] for row in run.summarize()["objects"]
               if row["name"] == "tally_lock")


def losses(run):
    return {loss["code"]: loss["count"] for loss in run.profile["losses"]}


def callers(run, function):
    """The exact calls of a function, by caller."""
    names = [row["name"] for row in run.profile["functions"]] + [None]
    return {names[caller]: calls for caller, callee, calls in run.profile["stages"][0]["arcs"]
            if names[callee] == function}


def held_in(run, function):
    """The names of the objects that any snapshot shows as held while a function runs."""
    profile, names = run.profile, set()
    for _, context, *_ in profile["activities"]:
        if function in scenarios.stack(profile, context):
            while context >= 0:
                context, frame_kind, index, _ = profile["contexts"][context]
                if frame_kind == 1:
                    names.add(profile["objects"][index]["name"])
    return names


def is_alive(pid):
    with contextlib.suppress(OSError):
        status = Path(f"/proc/{pid}/status").read_text()
        return "\nState:\tZ" not in status or "\nThreads:\t1\n" not in status
    return False


def session_of(pid):
    """The name of a profiled process's region, and of its sampler's socket."""
    return re.search(r"/memfd:(qprof-\w+)", Path(f"/proc/{pid}/maps").read_text())[1]


def sampler_of(pid):
    name = session_of(pid)
    sockets = {f"socket:[{line.split()[6]}]"
               for line in Path("/proc/net/unix").read_text().splitlines() if line.endswith(name)}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "exe").resolve() == harness.QPROF.resolve() and \
                    any(os.path.basename(os.path.realpath(fd)) in sockets
                        for fd in (process / "fd").iterdir()):
                return int(process.name)
    raise AssertionError(f"process {pid} has no sampler")


@functools.cache
def _unshare_command(options):
    command = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), *options]
    works = shutil.which("unshare") and subprocess.run([*command, "true"],
                                                       capture_output=True).returncode == 0
    return command if works else None


def unshare(*options):
    """A prefix that runs a command in namespaces of its own. Skips the test if none are given."""
    if command := _unshare_command(options):
        return command
    raise unittest.SkipTest(f"unshare {' '.join(options)} is not allowed here")


class Case(scenarios.Case):
    source = None

    def command(self, way, *arguments, source=None, **build_options):
        """`way` is one of WAYS, or "plain"."""
        print(way, *arguments)
        program = harness.build(f"unharmed/{source or self.source}", linked=way == "linked",
                                **build_options)
        launcher = [harness.QPROF, "record", "--quiet", "--"] if way == "recorded" else []
        return [*launcher, program, *arguments]

    def unharmed(self, scenario, *, status=0, prefix=(), build={}, **options):
        """Yields a run of each way, having checked that it printed what a plain run does."""
        def run_in(way):
            run = self.execute([*prefix, *self.command(way, scenario, **build)], status=status,
                               **options)
            run.is_linked = way == "linked"
            return run

        plain = run_in("plain")
        for run in map(run_in, WAYS):
            self.assertEqual((run.stdout, run.stderr), (plain.stdout, plain.stderr))
            yield run

    def begin(self, command, **options):
        """Starts a scenario and lets it reach wait_for_the_test(); `run.program` is its pid."""
        run = self.start(command, **options)
        run.program = int(harness.wait_until(lambda: re.search(r"ready (\d+)\n", run.stdout),
                                             "the program to be ready", timeout=30)[1])
        return run

    @staticmethod
    def let_go(run):
        (run.directory / "go").touch()
        return run

    def signaller(self, pid):
        """A function that signals this very process, which is killed when the test ends."""
        descriptor = os.open(f"/proc/{pid}", os.O_DIRECTORY)

        def send(number):
            # Not every build of Python has signal.pidfd_send_signal().
            ctypes.CDLL(None).syscall(SYS_PIDFD_SEND_SIGNAL, descriptor, int(number), None, 0)

        self.addCleanup(os.close, descriptor)
        self.addCleanup(send, signal.SIGKILL)
        return send

    def assertWorked(self, run, function="culprit"):
        self.assertGreater(run.summary.function(function)["total_normalized_s"],
                           scenarios.DELAY_S / 8)
