"""A CPU quota, in a new cgroup inside the one that this process is in."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from bench.driver.workspace import Command, Unavailable

PERIOD_US = 100_000


def own_cpu_cgroup() -> Path:
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    memberships = [line.split(":", 2) for line in lines]
    for _, controllers, path in memberships:
        if "cpu" in controllers.split(","):
            return Path(f"/sys/fs/cgroup/{controllers}{path}")
    return Path(f"/sys/fs/cgroup{memberships[-1][2]}")


def set_quota(group: Path, quota_us: int) -> None:
    if (group / "cpu.max").exists():
        (group / "cpu.max").write_text(f"{quota_us} {PERIOD_US}")
    elif (group / "cpu.cfs_quota_us").exists():
        (group / "cpu.cfs_period_us").write_text(str(PERIOD_US))
        (group / "cpu.cfs_quota_us").write_text(str(quota_us))
    else:
        raise Unavailable("the cpu controller is not delegated to this cgroup")


def remove(group: Path) -> None:
    """A linked program's sampler may still be on its way out."""
    deadline_s = time.monotonic() + 5
    while (group / "cgroup.procs").read_text() and time.monotonic() < deadline_s:
        time.sleep(0.02)
    group.rmdir()


@contextlib.contextmanager
def cpu_quota(cpus: float) -> Iterator[Command]:
    """Yields a launcher that runs its command under the quota. No other cgroup is changed."""
    parent = own_cpu_cgroup()
    if not os.access(parent / "cgroup.procs", os.W_OK):
        raise Unavailable(f"{parent} is not writable")
    group = parent / f"qprof-accuracy-{os.getpid()}"
    group.mkdir()
    try:
        set_quota(group, int(cpus * PERIOD_US))
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs"]
    finally:
        remove(group)
