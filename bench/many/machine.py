"""An emulated machine with many equally fast CPUs, on which one boot runs a list of jobs.

A job sees the host's /usr and the build folder, read-only and under their own paths. So the
commands of a Workspace work there unchanged. pace.c says how the CPUs are kept even.
"""

import dataclasses
import platform
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Optional

from bench.driver.workloads import require
from bench.driver.workspace import (Command, Environment, Failure, Process, Program, Run,
                                    Unavailable, Workspace, allowed_cpus, parse_figures)
from bench.many import image

FILES = Path("/files")  # where the guest has its copy of the folder given to Machine.run()
EMULATOR = "qemu-system-x86_64"
BOOT_LIMIT_S = 600
SHORT_SLICES_SINCE = (6, 12)
KILLED = 137


@dataclasses.dataclass(frozen=True)
class Job:
    command: Command
    cpus: int  # it may use this many, from CPU 0 up
    environment: Environment = None
    # Code is slow the first time that it is emulated, so a command is first run once unmeasured.
    warm_up: bool = True
    time_limit_s: int = 20  # on the guest's clock


@dataclasses.dataclass
class GuestRun(Run):
    """`directory` has what the job wrote in its own, and `wall_s` is on the guest's clock."""

    job: Job
    status: int  # as a shell gives it; KILLED at the time limit

    def checked(self) -> "GuestRun":
        if self.status != 0:
            errors = (self.directory / "stderr").read_text(errors="replace")[-2000:]
            raise Failure(f"{shlex.join(map(str, self.job.command))} ended with status "
                          f"{self.status} after {self.wall_s:.1f} s\n{errors}")
        return self


def share(tag: str, path: Path, writable: bool = False) -> Command:
    return ["-virtfs", f"local,mount_tag={tag},path={str(path).replace(',', ',,')},"
            f"security_model=none,multidevs=remap,readonly={'off' if writable else 'on'}"]


class Machine:
    def __init__(self, workspace: Workspace, cpus: int = 16, slowdown: Optional[int] = None):
        """A second in the guest takes `slowdown` seconds. A higher one makes the guest's CPUs seem
        faster and more even; by default arithmetic runs at roughly the host's speed."""
        require(EMULATOR, "apt-get", "taskset")
        if platform.machine() != "x86_64":
            raise Unavailable("the guest runs the host's programs, so the host must be x86-64")
        if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < SHORT_SLICES_SINCE:
            raise Unavailable("the emulated CPUs take short turns, which needs Linux 6.12")
        self.workspace = workspace
        self.cpus = cpus
        # Every host CPU must carry the same number of them.
        carriers = max(count for count in range(1, len(allowed_cpus()) + 1) if cpus % count == 0)
        self.host_cpus = allowed_cpus()[:carriers]
        self.slowdown = slowdown or 2 * cpus // carriers

    def run(self, jobs: Sequence[Job], files: Optional[Path] = None) -> list[GuestRun]:
        """Boots, and runs the jobs in order, each in an empty directory of its own."""
        for job in jobs:
            if not 1 <= job.cpus <= self.cpus:
                raise ValueError(f"a job asks for {job.cpus} of {self.cpus} CPUs")
        exchange = self.workspace.new_directory()
        shutil.copytree(files or self.workspace.new_directory(), exchange / "files", symlinks=True)
        (exchange / "pace").write_text("0")
        (exchange / "jobs.sh").write_text("\n".join(self._script(jobs)) + "\n")

        limit_s = BOOT_LIMIT_S + 2 * self.slowdown * sum(job.time_limit_s for job in jobs)
        with Process(self.workspace, self._command(exchange), time_limit_s=limit_s) as emulator:
            console = emulator.finish().output.decode(errors="replace")
        if not (exchange / "finished").exists():
            raise Failure(f"the guest stopped before its jobs were done\n{console[-4000:]}")
        return [self._result(job, exchange / f"jobs/{index}") for index, job in enumerate(jobs)]

    def _job_line(self, job: Job, directory: str) -> str:
        settings = {"PATH": "/usr/bin:/usr/sbin", "HOME": "/tmp", **(job.environment or {})}
        return shlex.join(map(str, [
            "job", directory, "/usr/bin/timeout", "--signal=KILL", job.time_limit_s,
            "/usr/bin/taskset", "--cpu-list", f"0-{job.cpus - 1}",
            "/usr/bin/env", *(f"{name}={value}" for name, value in settings.items()),
            *self.workspace.measured(job.command)]))

    def _script(self, jobs: Sequence[Job]) -> Iterator[str]:
        """Calls of the functions in init.sh."""
        distinct = {tuple(job.command): job for job in jobs if job.warm_up}
        for index, job in enumerate(distinct.values()):
            yield self._job_line(job, f"/tmp/warm-up/{index}")
        yield "pace 1"
        for index, job in enumerate(jobs):
            yield self._job_line(job, f"/jobs/{index}")
        yield "pace 0"

    def _command(self, exchange: Path) -> Command:
        workspace = self.workspace
        counter_khz = workspace.run_plain(Program("many/counter_rate.c")).figures["khz"]
        kernel_options = [
            "console=ttyS0 quiet panic=-1",
            # The counter is not slowed with the clocks, so it seems that much faster.
            f"clocksource=tsc tsc=reliable tsc_early_khz={counter_khz * self.slowdown:.0f}",
            # Emulated code is reused only at the same address.
            "norandmaps",
            # These would only take time.
            "mitigations=off nowatchdog no_timer_check cryptomgr.notests"]
        return [
            "taskset", "--cpu-list", ",".join(map(str, self.host_cpus)), "env",
            f"LD_PRELOAD={workspace.shared_library('many/pace.c')}", f"PACE_CPUS={self.cpus}",
            f"PACE_SLOWDOWN={self.slowdown}", f"PACE_SWITCH={exchange / 'pace'}",
            EMULATOR, "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none",
            "-serial", "stdio", "-name", "qprof,debug-threads=on", "-accel", "tcg,thread=multi",
            "-cpu", "qemu64,+rdtscp", "-smp", f"{self.cpus},sockets=1,threads=1", "-m", "3G",
            "-kernel", image.kernel(workspace), "-initrd", image.initial_files(workspace),
            "-append", " ".join(kernel_options), *share("usr", Path("/usr")),
            *share("build", workspace.build_root), *share("exchange", exchange, writable=True)]

    def _result(self, job: Job, directory: Path) -> GuestRun:
        times = directory / "times"
        wall_s = parse_figures(times.read_text())["wall_s"] if times.exists() else job.time_limit_s
        return GuestRun(self.workspace, directory, (directory / "stdout").read_bytes(), wall_s, job,
                        int((directory / "status").read_text()))
