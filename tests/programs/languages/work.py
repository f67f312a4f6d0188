"""Recurses for a third of a second of CPU time."""

import time


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def outer():
    while time.process_time() < 0.3:
        fib(20)


outer()
