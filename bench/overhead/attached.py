"""What attaching costs a server under load, and whether it notices."""

import contextlib
import functools
import re
import socket
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench.driver import postgres, workloads
from bench.driver.interval import judged, ratio_interval
from bench.driver.suite import Check, Row
from bench.driver.workspace import (TIME_LIMIT_S, Command, Failure, Process, Run, Workspace,
                                    allowed_cpus)
from bench.overhead.compare import ATTACHED

THROUGHPUT_LIMIT = 1.02
VISITS = 100
DENSE_START_S = 1.1
SLICE_S = 0.2
LOAD_S = TIME_LIMIT_S - 10  # the server is ended at the limit


@dataclass
class Service:
    pid: int
    load: Command  # of a fixed size
    read_load: Callable[[Run], tuple[float, int]]  # its seconds, and its failed requests
    endless_load: Command
    progress: Callable[[Process], float]  # of that; it grows evenly with the requests


@contextlib.contextmanager
def memcached(workspace: Workspace) -> Iterator[Service]:
    def gets(_: Process) -> float:
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            connection.sendall(b"stats\r\nquit\r\n")
            return float(re.findall(r"cmd_get (\d+)", connection.makefile().read())[0])

    with workloads.memcached(workspace, []) as server:
        yield Service(server.pid, server.load(),
                      lambda run: (run.figures["elapsed_s"], int(run.figures["failed_batches"])),
                      server.load(rounds=10**9), gets)


@contextlib.contextmanager
def postgresql(workspace: Workspace) -> Iterator[Service]:
    clients, each = 2 * len(allowed_cpus()), 6000

    def read_load(run: Run) -> tuple[float, int]:
        text = run.output.decode()
        done, rate = re.search(r"processed: (\d+)", text), re.search(r"tps = ([\d.]+)", text)
        if not done or not rate:
            raise Failure(f"pgbench printed no result: {text[-500:]}")
        return int(done[1]) / float(rate[1]), clients * each - int(done[1])

    def logged_bytes(load: Process) -> float:
        return sum(path.stat().st_size for path in load.directory.glob("pgbench_log.*"))

    with postgres.cluster(workspace) as cluster, cluster.serving() as server:
        options = "--no-vacuum", "--select-only", f"--client={clients}"
        yield Service(server.pid, server.client(*options, f"--transactions={each}"), read_load,
                      server.client(*options, "--time=86400", "--log"), logged_bytes)


Serve = Callable[[Workspace], contextlib.AbstractContextManager[Service]]


def throughput(serve: Serve, workspace: Workspace) -> Iterator[Row]:
    """The machine's speed wanders, so each round compares the moments before and after qprof is
    killed, under one steady load."""
    def step_s() -> float:
        start_s, start = time.perf_counter(), service.progress(load)
        time.sleep(SLICE_S)
        end_s, done = time.perf_counter(), service.progress(load) - start
        if not done:
            raise Failure(f"the load stood still: {(load.directory / 'stderr').read_text()}")
        return (end_s - start_s) / done

    attached, plain = [], []
    with serve(workspace) as service, Process(workspace, service.endless_load) as load:
        while load.elapsed_s() < LOAD_S:
            with Process(workspace, workspace.attach(service.pid)):
                time.sleep(DENSE_START_S)
                attached.append(step_s())
            plain.append(step_s())
    cost = ratio_interval(attached, plain)
    yield Row("rounds", str(len(plain)))
    yield judged(f"time for a request: {ATTACHED}", "", cost.format(".3f", "x"),
                 f"{THROUGHPUT_LIMIT}x plain", cost.is_at_most(THROUGHPUT_LIMIT))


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
