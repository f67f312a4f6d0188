"""Profiles of runs that this machine cannot make. docs/profile-format.md describes the tables."""

import random

from bench.driver.workspace import Json

MILLISECOND = 1_000_000
BUSY, READY, BLOCKED = 0, 2, 3
WORKING, WAITING_FOR_OBJECT = 0, 1
CODE, HELD = 0, 1
NONE = -1


def skeleton(cpus: int, function_count: int, snapshots: list[list[int]],
             activities: list[list[int]]) -> Json:
    """A run with a thread on each CPU. The threads' totals are summed from the snapshots."""
    wall_ns = sum(snapshot[0] for snapshot in snapshots)
    state_ns = [[0] * 4 for _ in range(cpus)]
    states = [BUSY] * cpus
    for duration_ns, _, *changes in snapshots:
        for thread, activity in zip(changes[::4], changes[1::4]):
            states[thread] = activities[activity][0]
        for thread, state in enumerate(states):
            state_ns[thread][state] += duration_ns
    return {
        "format": "qprof", "version": 1, "producer": "bench",
        "run": {"command": ["generated"], "mode": "record", "wall_ns": wall_ns, "end": "exit",
                "status": 0},
        "machine": {"cpus": [{"id": cpu, "core": cpu, "package": 0, "numa": 0}
                             for cpu in range(cpus)],
                    "allowed": list(range(cpus))},
        "sampler": {"placement": "shared", "snapshots": len(snapshots)},
        "processes": [{"pid": 100, "name": "generated", "count": 1, "running": False}],
        "files": ["generated.c"],
        "modules": [{"path": "generated", "symbols": True, "lines": True}],
        "functions": [{"name": f"function_{index}", "module": 0, "file": 0, "line": index + 1,
                       "address": 0, "role": "program"} for index in range(function_count)],
        "locations": [[index, 0, index + 1, 0, 0] for index in range(function_count)],
        "groups": [{"name": "worker", "creator": NONE, "openmp": False}],
        "threads": [{"name": f"worker {thread}", "tid": 100 + thread, "process": 0, "group": 0,
                     "count": 1, "start_ns": 0, "end_ns": wall_ns, "state_ns": state_ns[thread],
                     "user_ns": state_ns[thread][BUSY]} for thread in range(cpus)],
        "activities": activities,
        "snapshots": snapshots,
        "stages": [{"name": ""}],
    }


def busy_server(threads: int, seconds: int, count: int) -> Json:
    """In each of `count` snapshots, one thread in eight moves on, in 5,000 call stacks.

    The first 8 threads each hold a lock throughout, and a third of the others wait for one.
    """
    draw = random.Random(1)
    functions, stacks, locks = 1000, 5000, 8
    contexts = [[draw.randrange(index // 2, index) if index else NONE, CODE,
                 draw.randrange(functions), NONE] for index in range(stacks)]
    activities = [[BUSY, stack, WORKING, NONE, NONE, NONE] for stack in range(stacks)]
    activities += [[BLOCKED, stack, WAITING_FOR_OBJECT, stack % locks, contexts[stack][2], NONE]
                   for stack in range(stacks)]
    for lock in range(locks):
        contexts += [[lock, HELD, lock, lock], [len(contexts), CODE, lock, NONE]]
        activities.append([BUSY, len(contexts) - 1, WORKING, NONE, NONE, NONE])

    def change(thread: int) -> list[int]:
        stack = draw.randrange(stacks)
        if thread < locks:
            return [thread, 2 * stacks + thread, thread, NONE]
        if draw.random() < 1 / 3:
            return [thread, stacks + stack, thread, stack % locks]
        return [thread, stack, thread, NONE]

    snapshots = []
    for tick in range(count):
        moved = sorted(draw.sample(range(threads), threads // 8 if tick else threads))
        snapshots.append([1000 * MILLISECOND * seconds // count, 0,
                          *(number for one in moved for number in change(one))])
    profile = skeleton(threads, functions, snapshots, activities)
    profile["contexts"] = contexts
    profile["objects"] = [{"name": f"lock_{lock}", "kind": 0, "instances": 1, "file": 0, "line": 1,
                           "creator": []} for lock in range(locks)]
    profile["thread_sets"] = [[lock] for lock in range(locks)]
    wait_ns = sum(thread["state_ns"][BLOCKED] for thread in profile["threads"])
    profile["stages"][0]["sites"] = [[lock, lock, 1000 * seconds, 500 * seconds, wait_ns // locks]
                                     for lock in range(locks)]
    return profile
