"""A thread that sleeps on a pipe, a local socket or a child awaits another process."""

import collections
import os

import harness

IO, REQUEST, CHILD = 3, 4, 7
NEITHER, INPUT, ROOM = range(3)
BLOCKED = 3


def waits(profile, waiter):
    """Blocked time by (reason, direction, the first words of the awaited threads' names)."""
    names = [thread["name"].split()[0] for thread in profile["threads"]]
    totals = collections.Counter()
    activity = awaited = -1
    for duration_ns, _, *changes in profile["snapshots"]:
        for at in range(0, len(changes), 4):
            if names[changes[at]] == waiter:
                _, activity, _, awaited = changes[at:at + 4]
        if activity < 0:
            continue
        state, _, reason, _, _, _, direction, *_ = profile["activities"][activity]
        if state == BLOCKED and reason in (IO, REQUEST, CHILD):
            threads = profile["thread_sets"][awaited] if awaited >= 0 else []
            totals[reason, direction, *sorted(names[thread] for thread in threads)] += duration_ns
    return totals


class Case(harness.Case):
    def assertWaits(self, run, waiter, *wait):
        totals = waits(run.profile, waiter)
        self.assertGreater(totals[wait], 0.7 * sum(totals.values()), totals)

    def check(self, scenario, *wait, waiter="main"):
        self.assertWaits(self.recorded("family.c", scenario), waiter, *wait)


class Channels(Case):
    def test_reads(self):
        for scenario, reason in ("pipe", IO), ("fifo", IO), ("unix", REQUEST), ("tcp", REQUEST):
            with self.subTest(scenario):
                self.check(f"reads_{scenario}", reason, INPUT, "peer")

    def test_writes(self):
        self.check("fills_pipe", IO, ROOM, "peer")
        self.check("fills_unix", IO, ROOM, "peer")

    def test_polls(self):
        for scenario in "polls", "polls_many", "selects", "epolls":
            with self.subTest(scenario):
                self.check(scenario, REQUEST, INPUT, "peer")

    def test_all_threads_stand_for_a_process_until_one_is_known(self):
        self.check("reads_from_threads", IO, INPUT, "peer", "writer")
        self.check("asks_a_thread", REQUEST, INPUT, "handler")

    def test_a_pipe_between_threads(self):
        self.check("reads_from_a_colleague", IO, INPUT, "colleague")

    def test_a_semaphore_of_the_kernel(self):
        self.check("awaits_a_kernel_semaphore", IO, NEITHER, "colleague")

    def test_a_shell_that_handed_the_pipe_down_is_not_awaited(self):
        self.check("reads_from_an_heir", IO, INPUT, "heir")

    def test_a_poll_that_only_watches_for_an_idle_process_to_die(self):
        self.check("idles_beside_a_watcher", REQUEST, INPUT, waiter="watcher")

    def test_a_pipe_from_outside_the_launch(self):
        directory = self.new_directory()
        os.mkfifo(directory / "fifo")
        with open(directory / "fifo", "r+b", buffering=0):
            run = self.recorded("sh", "-c", "timeout 0.4 cat fifo; :", directory=directory)
        self.assertWaits(run, "cat", IO, INPUT)

    def test_a_pipeline(self):
        run = self.recorded("sh", "-c", "yes | (sleep 0.4; :) | cat")
        self.assertWaits(run, "yes", IO, ROOM, "sleep")
        self.assertWaits(run, "cat", IO, INPUT, "sleep")


class Children(Case):
    def test_one(self):
        self.check("waits_for_one_child", CHILD, NEITHER, "peer")

    def test_any(self):
        self.check("waits_for_any_child", CHILD, NEITHER, "bystander", "peer")

    def test_by_signal(self):
        self.check("waits_for_the_signal", CHILD, NEITHER, "peer")
        self.assertWaits(self.recorded("sh", "-c", "sleep 0.4 & wait"), "main", CHILD, NEITHER,
                         "sleep")
