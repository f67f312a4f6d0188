"""Builds the programs in tests/programs/, profiles them, and reads the results.

    class Locks(harness.Case):
        def test_counts(self):
            for run in self.both_ways("locks.c", "1000"):       # linked, then under qprof record
                self.assertEqual(run.summary.object("ledger_lock")["acquisitions"], 1000)

        def test_crash(self):
            run = self.linked("crash.c", status=-signal.SIGSEGV)
            self.assertEqual(run.profile["run"]["end"], "died")

        def test_clang(self):
            program = harness.build("regions.c", compiler="clang", flags=["-fopenmp"])
            run = self.recorded(program, env={"OMP_NUM_THREADS": "2"}, options=["--paused"])
"""

import contextlib
import fcntl
import functools
import hashlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build"))
QPROF = BUILD / "bin" / "qprof"
QPROF_DUMP = BUILD / "bin" / "qprof-dump"
LIBRARY = BUILD / "lib" / "libqprof.so.0"
LINK_FLAGS = [f"-L{LIBRARY.parent}", f"-Wl,--enable-new-dtags,-rpath,{LIBRARY.parent}", "-lqprof"]

# Whether qprof and qprof-dump were built with a sanitizer, which is slow and cannot run under a
# memory limit.
SANITIZED = bool(os.environ.get("TEST_SANITIZE"))
CPUS = len(os.sched_getaffinity(0))
TIME_LIMIT_S = 60

DRIVERS = {
    ".c": {"gcc": ["gcc", "-std=gnu11"], "clang": ["clang", "-std=gnu11"]},
    ".cpp": {"gcc": ["g++", "-std=gnu++2a"], "clang": ["clang++", "-std=gnu++2a"]},
    ".f90": {"gcc": ["gfortran"]},
}
DRIVERS[".cc"] = DRIVERS[".cpp"]
SETTINGS_PREFIXES = ("QPROF_", "OMP_", "GOMP_", "KMP_", "MAKE", "MFLAGS", "DEBUGINFOD_")


def require(*commands):
    """Skips the test unless all these commands are installed."""
    for command in commands:
        if not shutil.which(command):
            raise unittest.SkipTest(f"{command} is not installed")


@functools.cache
def compiler_version(compiler):
    """The major version of gcc or clang."""
    require(compiler)
    return int(subprocess.check_output([compiler, "-dumpversion"], text=True).split(".")[0])


def build(source, *, linked=False, instrumented=None, compiler="gcc", flags=()):
    """Compiles a file of tests/programs/ at -O2 -g, unless that is done, and returns the program.

    `linked` adds -lqprof and, unless `instrumented` is False, -finstrument-functions. `flags` come
    after the source, so they can name libraries and further sources, or say -shared or -O0.
    """
    source = PROGRAMS / source
    command = [*DRIVERS[source.suffix][compiler], "-O2", "-g", "-pthread", "-D_GNU_SOURCE",
               f"-I{ROOT}", f"-I{ROOT / 'lib' / 'include'}", str(source)]
    if linked if instrumented is None else instrumented:
        command.append("-finstrument-functions")
    command += [*(LINK_FLAGS if linked else []), *map(str, flags), "-ldl", "-lrt"]
    require(command[0])

    folder = BUILD / "tests" / "programs" / hashlib.sha256(repr(command).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / source.stem
    inputs = [Path(word) for word in command if os.path.isfile(word)]
    inputs += [*PROGRAMS.rglob("*.h"), *(ROOT / "lib" / "include").glob("*.h")]
    inputs += [LIBRARY] if linked else []
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists() or any(path.stat().st_mtime > program.stat().st_mtime
                                       for path in inputs):
            Run([*command, "-o", program], folder).finish()
    return program


def environment(extra=None):
    """This process's variables, less those that would change a test, plus `extra`."""
    kept = {name: value for name, value in os.environ.items()
            if not name.startswith(SETTINGS_PREFIXES)}
    return kept | {name: str(value) for name, value in (extra or {}).items()}


def wait_until(condition, what, timeout=TIME_LIMIT_S):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what}")
        time.sleep(0.005)
    return value


class Summary(dict):
    """The output of `qprof-dump --format json`. A look-up fails unless exactly one row matches."""

    def row(self, table, **fields):
        rows = [row for row in self[table] if fields.items() <= row.items()]
        if len(rows) != 1:
            present = [{key: row.get(key) for key in fields} for row in self[table]]
            raise AssertionError(f"{len(rows)} {table} match {fields} among {present}")
        return rows[0]

    def function(self, name):
        return self.row("functions", name=name)

    def object(self, name):
        return self.row("objects", name=name)

    def thread(self, name):
        return self.row("threads", name=name)

    def names(self, table):
        return [row["name"] for row in self[table]]

    @property
    def warning_codes(self):
        return [warning["code"] for warning in self["warnings"]]


class Run:
    """A started command, in a session of its own, and what it leaves in its directory.

    Its output goes to files, so a process that it leaves behind cannot keep a reader waiting.
    """

    def __init__(self, command, directory, *, env=None, stdin=b"", **popen_options):
        self.command = [str(word) for word in command]
        self.directory = Path(directory)
        self.profile_path = self.directory / "profile.json"
        self._streams = [tempfile.TemporaryFile(buffering=0) for _ in range(3)]
        source, output, errors = self._streams
        source.write(stdin)
        source.seek(0)
        self.process = subprocess.Popen(self.command, cwd=directory, env=environment(env),
                                        stdin=source, stdout=output, stderr=errors,
                                        start_new_session=True, **popen_options)
        self.pid = self.process.pid

    def __del__(self):
        for stream in self._streams:
            stream.close()

    def _read(self, index):
        descriptor = self._streams[index].fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0)

    @property
    def stdout_bytes(self):
        return self._read(1)

    @property
    def stdout(self):
        return self._read(1).decode(errors="replace")

    @property
    def stderr(self):
        return self._read(2).decode(errors="replace")

    @property
    def status(self):
        """The exit code, minus the signal number, or None while it runs."""
        return self.process.poll()

    def wait_for_output(self, text):
        wait_until(lambda: text in self.stdout or self.status is not None, f"{text!r} on stdout")
        if text not in self.stdout:
            self._fail(f"ended with status {self.status} without printing {text!r}")

    def finish(self, status=0, timeout=TIME_LIMIT_S):
        """Waits for the end and checks the status, unless that is None."""
        try:
            self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            self._fail(f"did not end within {timeout} s")
        if status is not None and self.status != status:
            self._fail(f"ended with status {self.status}, not {status}")
        return self

    def kill(self):
        if self.status is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.process.wait()

    def _fail(self, what):
        raise AssertionError(f"{shlex.join(self.command)} {what}\n"
                             f"stdout: {self.stdout[-2000:]}\nstderr: {self.stderr[-4000:]}")

    def dump(self, *options):
        """What qprof-dump prints for this run's profile."""
        return dump(*options, self.profile_path).stdout

    def summarize(self, *options):
        return summarize(*options, self.profile_path)

    @functools.cached_property
    def summary(self):
        return self.summarize()

    @functools.cached_property
    def profile(self):
        """The raw profile. qprof-dump waits for a sampler that a crash or a sandbox left behind."""
        self.summarize()
        return json.loads(self.profile_path.read_bytes())


def dump(*arguments, status=0, **options):
    """Runs qprof-dump to its end."""
    return Run([QPROF_DUMP, *arguments], ROOT, **options).finish(status)


def summarize(*arguments):
    return Summary(json.loads(dump("--format", "json", *arguments).stdout))


class Case(unittest.TestCase):
    """A test whose commands each get a fresh directory, and do not outlive it."""

    exclusive = False  # True: no other test runs meanwhile

    _directories = ()

    def new_directory(self):
        directory = tempfile.TemporaryDirectory(prefix="qprof-test-", ignore_cleanup_errors=True)
        self.addCleanup(directory.cleanup)
        self._directories += (Path(directory.name).resolve(),)
        return self._directories[-1]

    def keep_profiles(self):
        """A rare failure is hard to explain without them."""
        folder = BUILD / "tests" / "failed" / self.id()
        for number, directory in enumerate(self._directories, 1):
            if (directory / "profile.json").is_file():
                folder.mkdir(parents=True, exist_ok=True)
                print("kept", shutil.copy(directory / "profile.json", folder / f"{number}.json"))

    def start(self, command, *, directory=None, **options):
        """Starts a command without waiting for it. The options are those of Run."""
        run = Run(command, directory or self.new_directory(), **options)
        self.addCleanup(run.kill)
        return run

    def execute(self, command, *, status=0, timeout=TIME_LIMIT_S, **options):
        return self.start(command, **options).finish(status, timeout)

    def linked(self, program, *arguments, flags=(), compiler="gcc", **options):
        """Runs a source file, instrumented and linked with qprof, or a program already built."""
        if Path(program).suffix in DRIVERS:
            program = build(program, linked=True, flags=flags, compiler=compiler)
        return self.execute([program, *arguments], **options)

    def recorded(self, program, *arguments, flags=(), compiler="gcc", options=(), **run_options):
        """Runs a source file, built plainly, or any command, under `qprof record OPTIONS`."""
        if Path(program).suffix in DRIVERS:
            program = build(program, flags=flags, compiler=compiler)
        return self.execute([QPROF, "record", *options, "--", program, *arguments], **run_options)

    def both_ways(self, source, *arguments, **options):
        """Yields a linked run, then a recorded one. A failure's output says which it was."""
        for way in (self.linked, self.recorded):
            print(f"{source}, {way.__name__}")
            yield way(source, *arguments, **options)

    def assertBetween(self, value, low, high):
        self.assertTrue(low <= value <= high, f"{value} is not between {low} and {high}")
