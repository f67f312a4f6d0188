"""Debian's own programs, with generated inputs that keep every CPU busy for a second or two."""

import contextlib
import dataclasses
import getpass
import os
import random
import shutil
import signal
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.driver.workspace import (Command, Failure, Process, Program, Run, Unavailable, Workspace,
                                    allowed_cpus)


def require(*commands: str) -> None:
    for command in commands:
        if not shutil.which(command):
            raise Unavailable(f"{command} is not installed")


def generated_file(path: Path, generate: Callable[[random.Random], bytes]) -> Path:
    if not path.exists():
        partial = path.with_suffix(".partial")
        partial.write_bytes(generate(random.Random(1)))
        partial.rename(path)
    return path


def text_file(workspace: Workspace, megabytes_per_cpu: int) -> Path:
    return prose(workspace, megabytes_per_cpu * len(allowed_cpus()))


def prose(workspace: Workspace, megabytes: int) -> Path:
    """Words of falling frequency, shuffled in lines so that it compresses like prose."""

    def generate(draw: random.Random) -> bytes:
        words = [bytes(draw.choices(b"etaoinshrdlucmfwyp", k=draw.randint(2, 10)))
                 for _ in range(20_000)]
        text = draw.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=2_000_000)
        lines = [b" ".join(text[at:at + 8]) for at in range(0, len(text), 8)]
        return b"\n".join(draw.choices(lines, k=megabytes * 25_000))[:megabytes * 1_000_000]

    return generated_file(workspace.folder / f"text-{megabytes}MB", generate)


def pigz(workspace: Workspace) -> Command:
    require("pigz")
    return ["pigz", f"-p{len(allowed_cpus())}", "-c", text_file(workspace, 32)]


def pbzip2(workspace: Workspace) -> Command:
    require("pbzip2")
    return ["pbzip2", f"-p{len(allowed_cpus())}", "-c", text_file(workspace, 10)]


def zstd(workspace: Workspace) -> Command:
    require("zstd")
    return ["zstd", f"-T{len(allowed_cpus())}", "-7", "-B4MiB", "-c", text_file(workspace, 32)]


def sysbench(_: Workspace) -> Command:
    require("sysbench")
    return ["sysbench", "mutex", f"--threads={2 * len(allowed_cpus())}", "--mutex-num=16",
            "--mutex-locks=500000", "--mutex-loops=2000", "run"]


def graphicsmagick(workspace: Workspace) -> Command:
    require("gm")
    width, height = 2000, 1000 * len(allowed_cpus())
    image = generated_file(
        workspace.folder / f"noise-{height}.ppm",
        lambda draw: b"P6 %d %d 255\n" % (width, height) + draw.randbytes(width * height * 3))
    return ["gm", "convert", image, "-resize", "150%", "-blur", "0x6", "ppm:-"]


@dataclasses.dataclass
class Memcached:
    """A server of our own, on a loopback port that was free."""

    process: Process
    port: int
    pid: int

    def load(self, rounds: int = 1500) -> Command:
        return self.process.workspace.command(Program("driver/cache_client.c", (self.port, rounds)))

    def run_load(self) -> Run:
        return self.process.workspace.run(self.load())

    def stop(self) -> Run:
        os.kill(self.pid, signal.SIGTERM)
        return self.process.finish()


def listens_on(pid: int, port: int) -> bool:
    """Whether this process has the port, found without connecting to whoever might."""
    rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
    sockets = {f"socket:[{row[9]}]" for row in rows if row[1].endswith(f":{port:04X}")}
    return any(os.readlink(link) in sockets for link in Path(f"/proc/{pid}/fd").iterdir())


def find_listener(process: Process, port: int) -> int:
    """Waits until one of the process's descendants listens on the port, and returns its id."""
    while process.running:
        for pid in [int(name) for name in os.listdir("/proc") if name.isdigit()]:
            with contextlib.suppress(OSError):
                if os.getsid(pid) == process.child.pid and listens_on(pid, port):
                    time.sleep(0.05)  # it has bound the port, and is about to listen
                    return pid
        time.sleep(0.02)
    process.finish()
    raise Failure("memcached ended before it listened")


@contextlib.contextmanager
def memcached(workspace: Workspace, launcher: Command) -> Iterator[Memcached]:
    require("memcached")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command: Command = ["memcached", "--listen=127.0.0.1", f"--port={port}", "--udp-port=0",
                        f"--threads={len(allowed_cpus())}", f"--user={getpass.getuser()}"]
    with Process(workspace, [*launcher, *command]) as process:
        yield Memcached(process, port, find_listener(process, port))
