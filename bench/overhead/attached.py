"""What attaching costs a server under load, and whether it notices."""

import contextlib
import functools
import re
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench.driver import postgres, workloads
from bench.driver.suite import Check, Row
from bench.driver.workspace import Command, Failure, Process, Run, Workspace, allowed_cpus
from bench.overhead.compare import ATTACHED, PLAIN, interleave, ratio_rows

THROUGHPUT_LIMIT = 1.02
VISITS = 100


@dataclass
class Service:
    pid: int
    load: Command  # of a fixed size
    read_load: Callable[[Run], tuple[float, int]]  # its seconds, and its failed requests


@contextlib.contextmanager
def memcached(workspace: Workspace) -> Iterator[Service]:
    with workloads.memcached(workspace, []) as server:
        yield Service(server.pid, server.load(),
                      lambda run: (run.figures["elapsed_s"], int(run.figures["failed_batches"])))


@contextlib.contextmanager
def postgresql(workspace: Workspace) -> Iterator[Service]:
    clients, each = 2 * len(allowed_cpus()), 6000

    def read_load(run: Run) -> tuple[float, int]:
        text = run.output.decode()
        done, rate = re.search(r"processed: (\d+)", text), re.search(r"tps = ([\d.]+)", text)
        if not done or not rate:
            raise Failure(f"pgbench printed no result: {text[-500:]}")
        return int(done[1]) / float(rate[1]), clients * each - int(done[1])

    with postgres.cluster(workspace) as cluster, cluster.serving() as server:
        yield Service(server.pid,
                      server.client("--no-vacuum", "--select-only", f"--client={clients}",
                                    f"--transactions={each}"), read_load)


Serve = Callable[[Workspace], contextlib.AbstractContextManager[Service]]


def throughput(serve: Serve, workspace: Workspace) -> Iterator[Row]:
    def plain() -> float:
        """The first load lets the scheduler settle, and outlasts the sampler's dense start."""
        load()
        return load()

    def load() -> float:
        run = workspace.run(service.load)
        elapsed_s, failures = service.read_load(run)
        if failures:
            raise Failure(f"{failures} requests failed\n{(run.directory / 'stderr').read_text()}")
        return elapsed_s

    def attached() -> float:
        with Process(workspace, workspace.attach(service.pid)) as qprof:
            elapsed_s = plain()
            qprof.child.send_signal(signal.SIGINT)
            qprof.finish()
        return elapsed_s

    with serve(workspace) as service:
        load()
        samples = interleave(workspace, {PLAIN: plain, ATTACHED: attached}, is_noisy=True)
    return ratio_rows(samples, PLAIN, THROUGHPUT_LIMIT)


def visit(workspace: Workspace, pid: int, is_killed: bool) -> None:
    if not is_killed:
        if not workspace.run(workspace.attach(pid, "--duration", "50ms")).profile["threads"]:
            raise Failure("a profile has no threads")
        return
    with Process(workspace, workspace.attach(pid)):
        time.sleep(0.06)


def visits(serve: Serve, workspace: Workspace) -> Iterator[Row]:
    """Every other time, qprof is killed."""
    count = failures = 0
    with serve(workspace) as service:
        while count < VISITS:
            with Process(workspace, service.load) as load:
                while load.running and count < VISITS:
                    visit(workspace, service.pid, is_killed=count % 2 == 1)
                    count += 1
                failures += service.read_load(load.finish())[1]
    yield Row(f"failed requests over {count} visits", str(failures), "", "none", failures == 0)


CHECKS: dict[str, Check] = {
    f"attached/{serve.__name__}/{check.__name__}": functools.partial(check, serve)
    for serve in (memcached, postgresql) for check in (throughput, visits)
}
