"""Checks of shared cache lines and hand-made busy-waits, and of programs that have neither."""

import dataclasses
import functools
import statistics
from collections.abc import Callable, Iterator

from bench.accuracy.findings import HEALTHY_SPEEDUP
from bench.accuracy.gains import POINTS, Expected, Tally, judge
from bench.driver import workloads
from bench.driver.suite import Check, Row
from bench.driver.workspace import Command, Json, Mode, Program, Workspace

CAUSES = "false_sharing", "true_sharing"


@dataclasses.dataclass(frozen=True)
class Case:
    source: str
    expected: Expected
    variant: tuple[str, ...] = ()


OWN_LOCK = Expected("contention", "book_taken", "price_order")
CASES = {
    "false/slots": Case("sharing_slots.c",
                        Expected("false_sharing", "traffic[[]].bytes", "serve_requests")),
    "false/settings": Case("sharing_settings.c",
                           Expected("false_sharing", "server.*", "filter_values")),
    "false/own_locks": Case("sharing_own_locks.c",
                            Expected("false_sharing", "shard_locks[[]]", "update_shard")),
    "false/stripes": Case("sharing_stripes.c",
                          Expected("false_sharing", "pixels[[]]", "shade", title="*alternate*")),
    "true/work_index": Case("sharing_work_index.c",
                            Expected("true_sharing", "next_item", "grade_items")),
    "true/counter": Case("sharing_counter.c",
                         Expected("true_sharing", "nodes_visited", "search_tree")),
    "true/histogram": Case("sharing_histogram.c",
                           Expected("true_sharing", "bins[[]]", "run: omp*")),
    "true/pointer": Case("sharing_pointer.cpp",
                         Expected("true_sharing", "*", "score*", title="*reference count*")),
    "true/readers": Case("sharing_readers.c",
                         Expected("true_sharing", "routes_lock", "route_packets")),
    "spin/flag": Case("spin_flag.c", Expected("starvation", "frames_ready", "decode_frame")),
    "spin/queue": Case("spin_queue.c", Expected("starvation", "*", "lay_out_page")),
    "spin/lock": Case("spin_own_lock.c", OWN_LOCK),
    "spin/lock_pausing": Case("spin_own_lock.c", OWN_LOCK, ("pause",)),
    "spin/lock_yielding": Case("spin_own_lock.c", OWN_LOCK, ("yield",)),
    "spin/barrier": Case("spin_meeting.c", Expected("imbalance", "generation", "resolve_contacts")),
    "spin/crowd": Case("spin_meeting.c", Expected("oversubscription", "-", "await_team"),
                       ("crowd",)),
}

# Some processors hide nearly all the cost of these, and then there is rightly no finding.
PLAIN_STORES = "arguments", "partial_sums", "integral"

tally = Tally()


def false_alarm(label: str, summaries: list[Json]) -> Row:
    """The worst of the runs. A finding about an object with no counts comes of a busy-wait."""

    def is_alarm(summary: Json, finding: Json) -> bool:
        return finding["cause"] in CAUSES or any(
            row["name"] == finding["object"] and row["acquisitions"] is None
            for row in summary["objects"])

    gain = max((finding["predicted_speedup"] for summary in summaries
                for finding in summary["findings"] if is_alarm(summary, finding)), default=1.0)
    return Row(f"{label}: sharing or spinning", f"{gain:.2f}x", "", f"at most {HEALTHY_SPEEDUP}x",
               gain <= HEALTHY_SPEEDUP)


def planted(case: Case, workspace: Workspace) -> Iterator[Row]:
    """Only recorded runs: hooks would cost more than these programs' steps do."""
    faulty, fixed = (workspace.command(Program(f"faults/{case.source}", case.variant + fix))
                     for fix in ((), ("fixed",)))
    speedups, summaries, fixed_summaries = [], [], []
    for _ in range(workspace.repeats):
        speedups.append(workspace.run(faulty).figures["elapsed_s"]
                        / workspace.run(fixed).figures["elapsed_s"])
        summaries.append(workspace.run([*workspace.record, *faulty]).summary)
        fixed_summaries.append(workspace.run([*workspace.record, *fixed]).summary)
    yield from judge("record", case.expected, summaries, statistics.median(speedups), POINTS, tally)
    yield false_alarm("fixed", fixed_summaries)


def plain_stores(name: str, workspace: Workspace) -> Iterator[Row]:
    faulty, fixed = (Program(f"faults/sharing_{name}.c", fix) for fix in ((), ("fixed",)))
    speedups, gains = [], []
    for _ in range(workspace.repeats):
        speedups.append(workspace.run_plain(faulty).figures["elapsed_s"]
                        / workspace.run_plain(fixed).figures["elapsed_s"])
        findings = workspace.run_profiled(faulty, Mode.RECORD).summary["findings"]
        gains.append(max((finding["predicted_speedup"] for finding in findings
                          if finding["cause"] == "false_sharing"), default=1.0))
    predicted, measured = statistics.median(gains), statistics.median(speedups)
    yield Row("record: speed-up if fixed", f"{predicted:.2f}x", f"{measured:.2f}x", str(POINTS),
              POINTS.allows(predicted, measured))


def unshared(variant: str) -> Callable[[Workspace], Command]:
    return lambda workspace: workspace.command(Program("faults/unshared.c", (variant,)))


SCALING: dict[str, Callable[[Workspace], Command]] = {
    **{variant: unshared(variant)
       for variant in ("table", "atomics", "buffers", "stream", "dense")},
    "pigz": workloads.pigz,
    "zstd": workloads.zstd,
    "graphicsmagick": workloads.graphicsmagick,
}


def scales(make_command: Callable[[Workspace], Command], workspace: Workspace) -> Iterator[Row]:
    command = [*workspace.record, *make_command(workspace)]
    yield false_alarm("record", [workspace.run(command).summary for _ in range(workspace.repeats)])


CHECKS: dict[str, Check] = {
    **{f"sharing/{name}": functools.partial(planted, case) for name, case in CASES.items()},
    **{f"sharing/plain/{name}": functools.partial(plain_stores, name) for name in PLAIN_STORES},
    **{f"sharing/none/{name}": functools.partial(scales, make) for name, make in SCALING.items()},
}
