"""Checks of the findings, and of the gains they predict, on programs with planted faults."""

import dataclasses
import fnmatch
import functools
import json
import statistics
from collections.abc import Iterator, Sequence
from typing import Optional

from bench.accuracy.cgroup import cpu_quota
from bench.driver import generated
from bench.driver.suite import Check, Row
from bench.driver.workspace import (Command, Environment, Json, Mode, Program, Unavailable,
                                    Workspace, allowed_cpus)

HEALTHY_SPEEDUP = 1.05


@dataclasses.dataclass(frozen=True)
class Fault:
    """The cause, object and function are shell patterns, with | between alternatives.

    A finding with no object or function has "-" there.
    """

    source: str
    cause: str
    object: str
    function: str
    rank: int = 0  # among the findings
    fix: str = "fixed"
    environment: Environment = None  # of the faulty run

    @property
    def faulty(self) -> Program:
        return Program(f"faults/{self.source}", environment=self.environment)

    @property
    def fixed(self) -> Program:
        return Program(f"faults/{self.source}", (self.fix,))

    def finding(self, summary: Json) -> Optional[Json]:
        findings: list[Json] = summary["findings"]
        return findings[self.rank] if self.rank < len(findings) else None

    def is_named_by(self, finding: Optional[Json]) -> bool:
        return finding is not None and all(
            any(fnmatch.fnmatchcase(finding[field] or "-", pattern)
                for pattern in getattr(self, field).split("|"))
            for field in ("cause", "object", "function"))


# OpenMP's barriers and a lock inside a heap object have no variable to be named after, so any name
# will do for them. A quota holds back every function alike.
ANY_OBJECT = "??*"
QUOTA = Fault("omp_balanced.c", "quota|no_cpu", "-", "*")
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
    "too_few_threads": Fault("too_few_threads.c", "too_few_threads|serial", "-", "encode*"),
    "synchronous_io": Fault("synchronous_io.c", "io", "-|*journal*", "commit_record"),
    "omp_triangle": Fault("omp_triangle.c", "imbalance", ANY_OBJECT, "interact_row"),
    "omp_critical": Fault("omp_critical.c", "contention", "*histogram*", "merge_bins"),
    "omp_few_tasks": Fault("omp_few_tasks.c", "imbalance", ANY_OBJECT, "render_tile"),
    "omp_binding": Fault("omp_balanced.c", "binding", "-", "advance_cell",
                         environment={"OMP_PLACES": "threads", "OMP_PROC_BIND": "master"}),
    "binding": Fault("binding.c", "binding", "-", "mix_channel"),
    "oversubscription": Fault("oversubscription.c", "oversubscription", "-|result_lock",
                              "work|store_result"),
    "two_faults/first": Fault("two_faults.c", "contention", "graph_lock", "link_edges"),
    "two_faults/second": Fault("two_faults.c", "serial", "-", "format_output", rank=1,
                               fix="second-fixed"),
    "idle_pool": Fault("idle_pool.c", "contention", "cache_lock", "rebuild_index"),
    "harmless_lock": Fault("harmless_lock.c", "serial", "-", "write_report"),
}
HEALTHY = ["lock_convoy", "barrier_straggler", "slow_producer", "omp_triangle", "idle_pool",
           "harmless_lock", "idle_server"]

# The relative error of each prediction judged so far.
prediction_errors: list[float] = []


def describe(finding: Optional[Json]) -> str:
    if finding is None:
        return "none"
    return " ".join(finding[field] for field in ("cause", "object", "function") if finding[field])


def judge(fault: Fault, label: str, summaries: Sequence[Json], speedup: float) -> Iterator[Row]:
    findings = [fault.finding(summary) for summary in summaries]
    right = sum(map(fault.is_named_by, findings))
    met = 2 * right > len(findings)
    typical = statistics.mode(describe(finding) for finding in findings
                              if fault.is_named_by(finding) == met)
    yield Row(f"{label}: {typical}", f"{right} of {len(findings)} runs", "", "the planted fault",
              met)
    if not met:
        yield Row(f"  planted: {fault.cause} {fault.object} {fault.function}", "")

    predicted = statistics.median(finding["predicted_speedup"] if finding else 1.0
                                  for finding in findings)
    error = abs(predicted / speedup - 1)
    prediction_errors.append(error)
    yield Row(f"{label}: speed-up if fixed", f"{predicted:.2f}x", f"{speedup:.2f}x", "within 10%",
              error <= 0.1)


def planted(fault: Fault, workspace: Workspace, launcher: Command = ()) -> Iterator[Row]:
    """The true gain comes from runs without qprof, interleaved with the profiled ones."""
    speedups = []
    summaries: dict[Mode, list[Json]] = {mode: [] for mode in Mode}
    for _ in range(workspace.repeats):
        speedups.append(workspace.run_plain(fault.faulty, launcher).figures["elapsed_s"]
                        / workspace.run_plain(fault.fixed).figures["elapsed_s"])
        for mode in Mode:
            summaries[mode].append(workspace.run_profiled(fault.faulty, mode, launcher).summary)
    for mode in Mode:
        yield from judge(fault, mode.value, summaries[mode], statistics.median(speedups))


def quota(workspace: Workspace) -> Iterator[Row]:
    cpus = len(allowed_cpus())
    try:
        with cpu_quota(cpus / 2) as launcher:
            yield from planted(QUOTA, workspace, launcher)
    except Unavailable as reason:
        yield Row(f"no cgroup of our own: {reason}", "")
        path = workspace.new_directory() / "profile.json"
        path.write_text(json.dumps(generated.throttled(cpus)))
        yield from judge(QUOTA, "generated", [workspace.summarize(path)], 2.0)


def healthy(name: str, workspace: Workspace) -> Iterator[Row]:
    for mode in Mode:
        runs = workspace.repeat(Program(f"faults/{name}.c", ("fixed",)), mode)
        gains = sorted(max(((finding["predicted_speedup"], describe(finding))
                            for finding in run.summary["findings"]), default=(1.0, "no finding"))
                       for run in runs)
        gain, finding = gains[len(gains) // 2]
        yield Row(f"{mode.value}: {finding}", f"{gain:.2f}x", "", f"at most {HEALTHY_SPEEDUP}x",
                  gain <= HEALTHY_SPEEDUP)


def median_error(_: Workspace) -> Iterator[Row]:
    if not prediction_errors:
        raise Unavailable("no fault was run")
    error = statistics.median(prediction_errors)
    yield Row(f"median error of {len(prediction_errors)} predictions", f"{error:.1%}", "",
              "at most 5%", error <= 0.05)


CHECKS: dict[str, Check] = {
    **{f"fault/{name}": functools.partial(planted, fault) for name, fault in FAULTS.items()},
    "fault/quota": quota,
    "fault/median_error": median_error,
    **{f"healthy/{name}": functools.partial(healthy, name) for name in HEALTHY},
}
