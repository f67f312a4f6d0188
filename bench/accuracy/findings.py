"""Checks of the findings, and of the gains they predict, on programs with planted faults."""

import dataclasses
import functools
import statistics
from collections.abc import Iterator

from bench.accuracy.cgroup import cpu_quota
from bench.accuracy.gains import POINTS, Expected, Tally, Tolerance, describe, judge
from bench.driver.suite import Check, Row
from bench.driver.workspace import (Command, Environment, Json, Mode, Program, Workspace,
                                    allowed_cpus)

HEALTHY_SPEEDUP = 1.05


@dataclasses.dataclass(frozen=True)
class Fault:
    """The cause, object, function and rank are as in Expected."""

    source: str
    cause: str
    object: str
    function: str
    rank: int = 0
    fix: str = "fixed"
    environment: Environment = None  # of the faulty run
    tolerance: Tolerance = Tolerance(0.1)

    @property
    def faulty(self) -> Program:
        return Program(f"faults/{self.source}", environment=self.environment)

    @property
    def fixed(self) -> Program:
        return Program(f"faults/{self.source}", (self.fix,))

    @property
    def expected(self) -> Expected:
        return Expected(self.cause, self.object, self.function, self.rank)


# OpenMP's barriers and a lock inside a heap object have no variable to be named after, so any name
# will do for them. A quota holds back every function alike.
ANY_OBJECT = "??*"
QUOTA = Fault("omp_balanced.c", "no_cpu", "-", "*")
FAULTS = {
    "lock_convoy": Fault("lock_convoy.c", "contention", "ledger_lock", "update_ledger"),
    "short_holds": Fault("short_holds.c", "contention", "counter_lock", "count_event"),
    "sleep_under_lock": Fault("sleep_under_lock.c", "contention", "session_lock", "call_backend"),
    "rwlock_writer": Fault("rwlock_writer.c", "contention", "table_lock", "rebuild_table"),
    "spinlock": Fault("spinlock.c", "contention", "queue_lock", "sort_batch"),
    "hot_shard": Fault("hot_shard.c", "contention", "buckets[[]*].lock", "update_bucket"),
    "member_mutex": Fault("member_mutex.cpp", "contention", ANY_OBJECT, "Cache::evict"),
    "wait_chain": Fault("wait_chain.c", "contention", "log_lock", "compact_log"),
    "barrier_straggler": Fault("barrier_straggler.c", "imbalance", "step_barrier",
                               "refine_boundary"),
    "slow_producer": Fault("slow_producer.c", "starvation", "not_empty", "parse_record"),
    "slow_consumer": Fault("slow_consumer.c", "starvation", "free_slots", "compress_block"),
    "serial_phase": Fault("serial_phase.c", "serial", "-", "load_input"),
    # Half of two CPUs is one thread, which is serial.
    "too_few_threads": Fault("too_few_threads.c",
                             "serial" if len(allowed_cpus()) < 4 else "too_few_threads", "-",
                             "encode*"),
    "synchronous_io": Fault("synchronous_io.c", "io", "-", "commit_record",
                            tolerance=Tolerance(0.15)),
    "omp_triangle": Fault("omp_triangle.c", "imbalance", ANY_OBJECT, "interact_row"),
    "omp_critical": Fault("omp_critical.c", "contention", "*histogram*", "merge_bins"),
    "omp_few_tasks": Fault("omp_few_tasks.c", "imbalance", ANY_OBJECT, "render_tile"),
    "omp_binding": Fault("omp_balanced.c", "binding", "-", "advance_cell",
                         environment={"OMP_PLACES": "threads", "OMP_PROC_BIND": "master"}),
    "binding": Fault("binding.c", "binding", "-", "mix_channel"),
    "oversubscription": Fault("oversubscription.c", "oversubscription", "-", "store_result"),
    "two_faults/first": Fault("two_faults.c", "contention", "graph_lock", "link_edges"),
    "two_faults/second": Fault("two_faults.c", "serial", "-", "format_output", rank=1,
                               fix="second-fixed"),
    "idle_pool": Fault("idle_pool.c", "contention", "cache_lock", "rebuild_index"),
    "harmless_lock": Fault("harmless_lock.c", "serial", "-", "write_report"),
    "finished_early": Fault("finished_early.c", "serial", "-", "rewrite_store", tolerance=POINTS),
    "skewed_clients": Fault("skewed_clients.c", "imbalance", "-", "render_page", tolerance=POINTS),
    "starved_writer": Fault("starved_writer.c", "contention", "scene_lock", "move_object",
                            tolerance=POINTS),
    "nested_teams": Fault("nested_teams.c", "oversubscription", "-", "sharpen_image*",
                          tolerance=POINTS),
    "awaited_tasks": Fault("awaited_tasks.cpp", "serial", "-", "verify_all", tolerance=POINTS),
    "row_lock": Fault("row_lock.c", "contention", "-", "lock_row", tolerance=POINTS),
}
HEALTHY = ["lock_convoy", "barrier_straggler", "slow_producer", "omp_triangle", "idle_pool",
           "harmless_lock", "idle_server"]

tally = Tally()
attached_tally = Tally()
# For each fault so far, whether attaching gave the finding that qprof record gave.
agreements: dict[str, bool] = {}


def judge_attached(fault: Fault, attached: list[Json], recorded: list[Json],
                   speedup: float) -> Iterator[Row]:
    """Its rows have no targets of their own. Two findings agree if both are the known fault."""

    def typical(summaries: list[Json]) -> str:
        return statistics.mode("known" if fault.expected.is_met_by(finding) else describe(finding)
                               for finding in map(fault.expected.finding, summaries))

    agreements[f"{fault.source} ({fault.cause})"] = typical(attached) == typical(recorded)
    for row in judge("attached", fault.expected, attached, speedup, fault.tolerance,
                     attached_tally):
        yield dataclasses.replace(row, target="", met=None)


def planted(fault: Fault, workspace: Workspace, launcher: Command = ()) -> Iterator[Row]:
    """The true gain comes from runs without qprof, interleaved with the profiled ones."""
    speedups = []
    summaries: dict[Mode, list[Json]] = {mode: [] for mode in Mode}
    attached = []
    for _ in range(workspace.repeats):
        attached.append(workspace.run_attached(fault.faulty, launcher).summary)
        speedups.append(workspace.run_plain(fault.faulty, launcher).figures["elapsed_s"]
                        / workspace.run_plain(fault.fixed).figures["elapsed_s"])
        for mode in Mode:
            summaries[mode].append(workspace.run_profiled(fault.faulty, mode, launcher).summary)
    for mode in Mode:
        yield from judge(mode.value, fault.expected, summaries[mode], statistics.median(speedups),
                         fault.tolerance, tally)
    yield from judge_attached(fault, attached, summaries[Mode.RECORD], statistics.median(speedups))


def quota(workspace: Workspace) -> Iterator[Row]:
    with cpu_quota(len(allowed_cpus()) / 2) as launcher:
        yield from planted(QUOTA, workspace, launcher)


def healthy(name: str, workspace: Workspace) -> Iterator[Row]:
    program = Program(f"faults/{name}.c", ("fixed",))
    ways = {mode.value: workspace.repeat(program, mode) for mode in Mode}
    ways["attached"] = [workspace.run_attached(program) for _ in range(workspace.repeats)]
    for way, runs in ways.items():
        gains = sorted(max(((finding["predicted_speedup"], describe(finding))
                            for finding in run.summary["findings"]), default=(1.0, "no finding"))
                       for run in runs)
        gain, finding = gains[len(gains) // 2]
        yield Row(f"{way}: {finding}", f"{gain:.2f}x", "", f"at most {HEALTHY_SPEEDUP}x",
                  gain <= HEALTHY_SPEEDUP)


def overall(_: Workspace) -> Iterator[Row]:
    yield tally.median_error(at_most=0.05)
    yield from tally.ranges()
    same = sum(agreements.values())
    yield Row("attached: the same finding as record", f"{same} of {len(agreements)}", "",
              "nine in ten", 10 * same >= 9 * len(agreements))
    for name in (name for name, agrees in agreements.items() if not agrees):
        yield Row(f"  differs: {name}", "")
    error = attached_tally.median_error()
    yield dataclasses.replace(error, what=f"attached: {error.what}")


CHECKS: dict[str, Check] = {
    **{f"fault/{name}": functools.partial(planted, fault) for name, fault in FAULTS.items()},
    "fault/quota": quota,
    "fault/overall": overall,
    **{f"healthy/{name}": functools.partial(healthy, name) for name in HEALTHY},
}
