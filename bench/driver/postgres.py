"""A PostgreSQL cluster of our own, which listens only on a socket in its private folder."""

import contextlib
import dataclasses
import os
import shutil
import signal
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.driver.workspace import Command, Failure, Process, Run, Unavailable, Workspace

USER = "bench"
# The server refuses to run as root.
STAND_IN = "nobody"


@dataclasses.dataclass
class Server:
    cluster: "Cluster"
    process: Process
    pid: int

    def client(self, *options: str) -> Command:
        return [self.cluster.programs / "pgbench", f"--host={self.cluster.folder}",
                f"--username={USER}", *options, "postgres"]

    def bench(self, script: Path, *options: str) -> Run:
        return self.process.workspace.run(self.client("--no-vacuum", f"--file={script}", *options))

    def stop(self) -> Run:
        os.kill(self.pid, signal.SIGINT)
        return self.process.finish()


@dataclasses.dataclass
class Cluster:
    workspace: Workspace
    programs: Path
    folder: Path

    def command(self, program: str, *options: str) -> Command:
        owner = ["setpriv", f"--reuid={STAND_IN}"] if os.geteuid() == 0 else []
        return ["env", f"--chdir={self.folder}", *owner, self.programs / program,
                "-D", self.folder / "data", *options]

    @contextlib.contextmanager
    def serving(self, launcher: Command = ()) -> Iterator[Server]:
        command = self.command("postgres", "-k", str(self.folder), "--listen_addresses=",
                               "--fsync=off", "--max_parallel_workers_per_gather=0")
        status = self.folder / "data/postmaster.pid"
        with Process(self.workspace, [*launcher, *command]) as process:
            while not status.exists() or "ready" not in status.read_text():
                if not process.running:
                    process.finish()
                    raise Failure("PostgreSQL ended before it was ready")
                time.sleep(0.005)
            server = Server(self, process, int(status.read_text().split()[0]))
            try:
                yield server
            finally:
                if process.running:
                    server.stop()


@contextlib.contextmanager
def cluster(workspace: Workspace) -> Iterator[Cluster]:
    """It has pgbench's tables."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not programs:
        raise Unavailable("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory(prefix="qprof-postgres-") as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, STAND_IN)
        database = Cluster(workspace, programs, Path(folder))
        workspace.run(database.command("initdb", "--no-sync", "--auth=trust", "--no-locale",
                                       f"--username={USER}"))
        with database.serving() as server:
            workspace.run(server.client("--initialize", "--quiet"))
        yield database
