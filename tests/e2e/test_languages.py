"""Programs in JavaScript and Java, and code that has frame pointers but no unwind information."""

import functools
import json
import os
import platform
import re
import sys
import unittest

import harness
import unharmed
from sketch import Sketch, busy, spawned

SOURCES = harness.PROGRAMS / "languages"
NODE_FLAGS = ["--perf-basic-prof", "--interpreted-frames-native-stack"]
JAVA_FLAGS = ["-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
              "-XX:+DumpPerfMapAtExit"]


def share_under(run, pattern, among=""):
    """Of the CPU time in stacks that match `among`."""
    rows = [line.rsplit(" ", 1) for line in run.dump("--format", "folded").splitlines()]
    return (sum(int(time) for stack, time in rows if re.search(pattern, stack))
            / sum(int(time) for stack, time in rows if re.search(among, stack)))


def asked_flags(summary):
    return " ".join(row["message"] for row in summary["warnings"] if row["code"] == "runtime_flags")


@unittest.skipUnless(platform.machine() == "x86_64", "generated code is crossed on x86-64 only")
class Languages(harness.Case):
    def run_script(self, *command):
        harness.require(command[0])
        run = self.recorded(*command)
        for module in run.profile["modules"]:
            if module["path"].startswith("/tmp/perf-") and module["symbols"]:
                os.unlink(module["path"])
        return run

    def test_node(self):
        run = self.run_script("node", *NODE_FLAGS, SOURCES / "work.js")
        self.assertGreater(share_under(run, r"Start;.*;JS::outer;.*JsonParse", "JsonParse"), 0.9)
        self.assertGreater(share_under(run, r"node::Start;.*;JS::outer;.*JS::fib", "JS::fib"), 0.9)
        fib = run.summary.function("JS::fib")
        self.assertEqual((fib["file"], fib["line"]), (str(SOURCES / "work.js"), 2))
        self.assertEqual(asked_flags(run.summary), "")

    def test_node_in_a_container(self):
        harness.require("node")
        script = 'mount -t tmpfs none /tmp && exec node "$@"'
        code = 'console.log("ready"); for (;;) Math.random()'
        node = self.start([*unharmed.unshare("--pid", "--kill-child", "--mount-proc"),
                           "sh", "-c", script, "sh", *NODE_FLAGS, "-e", code])
        node.wait_for_output("ready")
        top = self.start([harness.QPROF, "top", node.pid])
        top.wait_for_output("JS::")

    def test_node_without_its_flags(self):
        run = self.run_script("node", SOURCES / "work.js")
        self.assertIn(" ".join(NODE_FLAGS), asked_flags(run.summary))

    def test_java(self):
        harness.require("javac")
        classes = self.new_directory()
        self.execute(["javac", "-d", classes, SOURCES / "Pool.java"])
        java = functools.partial(self.run_script, "java", "-cp", classes)
        run = java(*JAVA_FLAGS, "Pool")
        self.assertGreater(share_under(run, r"JavaCalls::call_helper;.*Pool\.fib", "fib"), 0.9)
        self.assertEqual(run.summary.row("groups", name="pool-1-thread")["count"], 3)
        self.assertEqual(run.summary.row("groups", name="VM Thread")["count"], 1)
        self.assertEqual(asked_flags(run.summary), "")
        self.assertIn(" ".join(JAVA_FLAGS), asked_flags(java("Pool").summary))

    def test_python_without_its_flag(self):
        run = self.run_script(sys.executable, SOURCES / "work.py")
        self.assertIn("-X perf", asked_flags(run.summary))

    @unittest.skipIf(sys.version_info < (3, 12), "-X perf came with Python 3.12")
    def test_python(self):
        run = self.run_script(sys.executable, "-X", "perf", SOURCES / "work.py")
        self.assertGreater(share_under(run, r"py::outer;.*py::fib", "py::fib"), 0.9)
        self.assertEqual(asked_flags(run.summary), "")

    def test_frame_pointers_stand_in_for_unwind_tables(self):
        run = self.recorded("basics/stacks.c", flags=[
            "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-O0"])
        self.assertGreater(share_under(run, r"^main;sort_pair;.*compare_slowly", "compare_slowly"),
                           0.9)


class Groups(harness.Case):
    def summarize(self, names, *options):
        sketch = Sketch(cpus=len(names))
        sketch.add(60, {name: busy("main", spawned("start"), "start") for name in names})
        profile = sketch.document()
        for thread in profile["threads"]:
            thread["group"] = 0
        path = self.new_directory() / "profile.json"
        path.write_text(json.dumps(profile))
        return harness.summarize(*options, path)

    def test_one_start_function_with_several_kinds_of_thread(self):
        names = ["GC Thread#0", "GC Thread#1", "pool-1-thread-1", "pool-1-thread-2",
                 "pool-2-thread-1", "C1 Compiler", "C2 Compiler", "Thread-1 (work)",
                 "Thread-2 (work)", "io7", "io12"]
        self.assertEqual({row["name"]: row["count"] for row in self.summarize(names)["groups"]},
                         {"GC Thread": 2, "pool-1-thread": 2, "pool-2-thread": 1, "C1 Compiler": 1,
                          "C2 Compiler": 1, "Thread (work)": 2, "io": 2})
        self.assertCountEqual(self.summarize(names, "--thread", "start").names("threads"), names)

    def test_threads_of_one_kind_keep_their_start_function(self):
        self.assertEqual(self.summarize(["io-1", "io-2"]).names("groups"), ["start"])
