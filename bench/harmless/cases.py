"""The programs. Each uses some tens of timer ticks of CPU time, so that it is sampled, and
prints the same whatever the order in which its threads run."""

import functools
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Union

from bench.driver.workloads import prose
from bench.driver.workspace import BENCH, Command, Environment, Program, Unavailable, Workspace
from bench.harmless.compare import Case

PROGRAMS = BENCH / "harmless/programs"
LONG = 20  # the runs of a program that takes over a quarter of a second
# All of a sanitizer's report but the line that names the error and its place
SANITIZER_DETAIL = r"(?m)^(?!SUMMARY).*\n"

Prepare = Callable[[Workspace], Command]


def script(interpreter: str, source: str, *arguments: str) -> Prepare:
    return lambda _: [*interpreter.split(), PROGRAMS / source, *arguments]


def on_text(megabytes: int, *words: Union[str, Path]) -> Prepare:
    return lambda workspace: [*words, prose(workspace, megabytes)]


def shell(function: str) -> Prepare:
    return on_text(2, "bash", PROGRAMS / "tools.sh", function)


def native(source: str, *arguments: str, compiler: str = "gcc", flag: str = "") -> Prepare:
    program = Program(f"harmless/programs/{source}", arguments, compiler=compiler,
                      flags=tuple(flag.split()))
    return lambda workspace: workspace.command(program)


def library(name: str) -> str:
    path = subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
    if path == name:
        raise Unavailable(f"{name} is not installed")
    return path


def collector(workspace: Workspace) -> Command:
    library("libgc.so.1")
    return native("collector.c", flag="-l:libgc.so.1")(workspace)


def with_library(name: str, prepare: Prepare) -> Prepare:
    """Preloads a library ahead of qprof's, as a program's start-up script would."""
    return lambda workspace: ["sh", "-c", 'export LD_PRELOAD="$0 $LD_PRELOAD"; exec "$@"',
                              library(name), *prepare(workspace)]


def built(workspace: Workspace, name: str, source: str, compiler: Command,
          environment: Environment = None) -> Path:
    """Runs the compiler, whose last word introduces its output, unless that is up to date."""
    output = workspace.folder / "harmless" / name
    newest = max(path.stat().st_mtime for path in (PROGRAMS / source, Path(__file__)))
    if not output.exists() or output.stat().st_mtime < newest:
        output.parent.mkdir(exist_ok=True)
        workspace.run([*compiler, output, PROGRAMS / source], environment)
        output.touch()
    return output


def go(source: str, mode: str, *arguments: str, cgo: bool = False) -> Prepare:
    return lambda workspace: [
        built(workspace, f"{Path(source).stem}-{mode}", source,
              ["go", "build", f"-buildmode={mode}", "-o"],
              {"CGO_ENABLED": str(int(cgo)), "GOCACHE": str(workspace.folder / "go-cache")}),
        *arguments]


def java(work: str, *options: str) -> Prepare:
    return lambda workspace: ["java", "-XX:-UsePerfData", *options, "-cp",
                              built(workspace, "classes", "Work.java", ["javac", "-d"]), "Work",
                              work]


def rust(*arguments: str) -> Prepare:
    return lambda workspace: [built(workspace, "rust", "threads.rs", ["rustc", "-O", "-o"]),
                              *arguments]


def ripgrep(workspace: Workspace) -> Command:
    return ["rg", "--no-config", "--threads=3", "--count-matches", r"\b\w+e\w+ \w+t\b",
            *[prose(workspace, 2)] * 12]


python = functools.partial(script, "python3 -B", "interpreter.py")
node = functools.partial(script, "node", "engine.js")
allocations = functools.partial(native, "allocations.c")

CASES = [
    Case("go/pie", go("goroutines.go", "pie"), ("go",), quick=True),
    Case("go/static", go("goroutines.go", "exe"), ("go",)),
    Case("go/cgo", go("callbacks.go", "exe", cgo=True), ("go", "gcc"), quick=True),
    Case("go/panic", go("goroutines.go", "pie", "panic"), ("go",), status=2,
         says="nil pointer dereference", varies=r"0x[0-9a-f]+"),

    Case("java/threads", java("threads"), ("java", "javac"), runs=LONG),
    Case("java/gc", java("garbage", "-XX:+UseG1GC", "-Xmx64m"), ("java", "javac"), runs=LONG),
    Case("java/overflow", java("overflow"), ("java", "javac"), status=1, says="StackOverflowError",
         varies=r"\tat .*\n", runs=LONG),

    Case("node/workers", node("workers"), ("node",), runs=LONG, quick=True),
    Case("node/traps", node("traps"), ("node",), runs=LONG),

    Case("rust/ripgrep", ripgrep, ("rg",)),
    Case("rust/threads", rust(), ("rustc",)),
    Case("rust/overflow", rust("overflow"), ("rustc",), status=-signal.SIGABRT,
         says="has overflowed its stack", varies=r"\(\d+\)"),

    Case("python/threads", python("threads"), ("python3",), quick=True),
    Case("python/multiprocessing", python("pools"), ("python3",), runs=LONG, quick=True),
    Case("python/subprocess", python("children"), ("python3",), runs=LONG),
    Case("python/signals", python("signals"), ("python3",)),
    Case("python/faulthandler", python("crash"), ("python3",), status=-signal.SIGSEGV,
         says="Fatal Python error: Segmentation fault", varies=r"0x[0-9a-f]+", quick=True),

    Case("perl", script("perl", "threads.pl"), ("perl",), quick=True),
    Case("ruby", script("ruby", "threads.rb"), ("ruby",), runs=LONG),
    Case("lua/5.4", script("lua5.4", "coroutines.lua", "150000"), ("lua5.4",)),
    Case("lua/jit", script("luajit", "coroutines.lua", "400000"), ("luajit",)),

    Case("tools/pipeline", shell("pipeline"), ("bash", "awk", "gzip"), quick=True),
    Case("tools/make", shell("build"), ("bash", "make", "gcc"), runs=LONG, quick=True),
    Case("tools/git", shell("repository"), ("bash", "git"), runs=LONG),
    Case("tools/sqlite3", shell("database"), ("bash", "sqlite3"), runs=LONG),
    Case("tools/redis", shell("server"), ("bash", "redis-server", "redis-cli", "redis-benchmark"),
         runs=LONG),
    Case("tools/xz", on_text(2, "xz", "-T3", "-0", "--block-size=128KiB", "-c"), ("xz",),
         quick=True),
    Case("tools/zstd", on_text(2, "zstd", "-T3", "-7", "-B512KiB", "-c"), ("zstd",)),
    Case("tools/pigz", on_text(2, "pigz", "-p3", "-c"), ("pigz",)),
    Case("tools/sort", on_text(12, "sort", "--parallel=4", "-S128M"), environment={"LC_ALL": "C"},
         runs=LONG),

    Case("openmp/gcc", native("openmp.c"), quick=True),
    Case("openmp/clang", native("openmp.c", compiler="clang"), ("clang",)),
    Case("openmp/graphicsmagick", lambda _: ["gm", "convert", "-size", "600x600",
                                             "gradient:red-blue", "-swirl", "90", "-blur", "0x4",
                                             "ppm:-"], ("gm",)),

    Case("native/coroutines", native("coroutines.c"), quick=True),
    Case("native/exceptions", native("exceptions.cpp"), ("g++",)),
    Case("native/boehm", collector),
    Case("native/jemalloc", with_library("libjemalloc.so.2", allocations("700")), quick=True,
         environment={"MALLOC_CONF": "background_thread:true"}),
    Case("native/tcmalloc", with_library("libtcmalloc_minimal.so.4", allocations("700"))),

    Case("asan/clean", allocations("40", flag="-fsanitize=address"), runs=LONG, quick=True),
    Case("asan/error", allocations("40", "overrun", flag="-fsanitize=address"), status=1,
         says="heap-buffer-overflow", varies=SANITIZER_DETAIL, runs=LONG),
    Case("tsan/clean", allocations("20", flag="-fsanitize=thread"), runs=LONG, quick=True),
    Case("tsan/race", allocations("20", "race", flag="-fsanitize=thread"), status=66,
         says="data race", varies=SANITIZER_DETAIL, runs=LONG),
]
