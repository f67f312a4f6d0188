"""No fast path writes a cache line that another thread writes. Valgrind lists every store."""

import collections
import re

import harness

LINE_BYTES = 64
TRACER = ["valgrind", "--tool=lackey", "--trace-mem=yes", "--basic-counts=no", "--trace-sched=yes",
          "--log-file=trace"]


def stores(trace):
    """Yields the thread, the instruction and the range of addresses of each store."""
    thread = instruction = None
    for line in trace:
        if line[0] == "I":
            instruction = line
        elif line[:2] in (" S", " M"):
            address, size = line[3:].split(",")
            start = int(address, 16)
            yield thread, int(instruction[3:].split(",")[0], 16), range(start, start + int(size))
        elif line[0] == "-" and (switch := re.search(r"SCHED\[(\d+)\]: +acquired", line)):
            thread = switch[1]


class CacheLines(harness.Case):
    def shared_lines(self, *arguments):
        """Where in libqprof's code a line was written that another thread wrote too."""
        harness.require("valgrind")
        if harness.SANITIZED:
            self.skipTest("the library is the same as in the plain build")
        program = harness.build("basics/fast_paths.c", linked=True, flags=["-fopenmp"])
        run = self.execute([*TRACER, program, *arguments],
                           env={"OMP_WAIT_POLICY": "passive", "QPROF_STACKS": 0})
        mark, lock, code_start, code_end = (int(word, 16) for word in run.stdout.split())
        writers = collections.defaultdict(set)
        own = collections.defaultdict(dict)
        marks = 0
        with open(run.directory / "trace") as trace:
            for thread, instruction, addresses in stores(trace):
                marks += addresses.start == mark
                for line in {addresses[0] // LINE_BYTES, addresses[-1] // LINE_BYTES}:
                    if marks == 1:
                        writers[line].add(thread)
                    if marks == 1 and code_start <= instruction < code_end:
                        own[thread][line] = instruction - code_start
        self.assertEqual((marks, len(own)), (2, 2))
        self.assertGreater(min(map(len, own.values())), 20)
        return {hex(offset) for lines in own.values() for line, offset in lines.items()
                if len(writers[line]) > 1 and line != lock // LINE_BYTES}

    def test_fast_paths_share_none(self):
        self.assertEqual(self.shared_lines(), set())

    def test_a_wait_shares_its_note(self):
        """This shows that the other test could fail."""
        self.assertTrue(self.shared_lines("waits"))
