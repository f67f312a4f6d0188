"""Threads, process pools, children, signals or a crash, as the argument says."""

import concurrent.futures
import ctypes
import faulthandler
import hashlib
import multiprocessing
import signal
import subprocess
import sys
import zlib


def work(seed: int) -> str:
    text = " ".join(str(seed * i * i % 9973) for i in range(10_000)).encode()
    return hashlib.sha256(zlib.compress(text)).hexdigest()[:8]


def threads() -> None:
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        print(*pool.map(work, range(12)), flush=True)


def pools() -> None:
    for method in "fork", "spawn":
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(*pool.map(work, range(12)))


def children() -> None:
    def run_child(seed: int) -> tuple[int, bytes]:
        child = subprocess.run(["sh", "-c", f"cksum; exit {seed}"], input=work(seed).encode(),
                               stdout=subprocess.PIPE, close_fds=seed % 2 == 0)
        return child.returncode, child.stdout

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        print(*pool.map(run_child, range(24)))


def signals() -> None:
    """Profiles itself with a timer, with every other signal blocked, and none may be pending."""
    ticks: list[int] = []
    signal.signal(signal.SIGPROF, lambda number, _: ticks.append(number))
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals() - {signal.SIGPROF})
    signal.setitimer(signal.ITIMER_PROF, 0.005, 0.005)
    while len(ticks) < 20:
        work(1)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(set(ticks), signal.sigpending())


def crash() -> None:
    faulthandler.enable(all_threads=False)
    threads()
    ctypes.string_at(0)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
