"""Threads run pure Python, one at a time. Fixed: processes do."""

import multiprocessing
import os
import sys
import threading
import time


def count_primes() -> int:
    return sum(all(number % factor for factor in range(2, 40)) for number in range(600_000))


start_s = time.perf_counter()
kind = multiprocessing.get_context("fork").Process if "fixed" in sys.argv else threading.Thread
workers = [kind(target=count_primes) for _ in os.sched_getaffinity(0)]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
print("elapsed_s", time.perf_counter() - start_s)
