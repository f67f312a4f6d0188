"""Writes profiles with known answers, from a list of what each thread does.

    sketch = Sketch(cpus=2)
    sketch.add(30, {"a": busy("main", held("lock"), "rebuild"),
                    "b": waiting("lock", "main", on="a")})
    path = sketch.write(directory / "profile.json")
"""

import json
import random
from typing import NamedTuple

MS = 1_000_000
BUSY, SPINNING, READY, BLOCKED = range(4)
WORKING, ON_OBJECT, SLEEP, IO, REQUEST, PAGE_FAULT = range(6)
CODE, HELD, THREAD = range(3)
MUTEX, CONDITION, BARRIER, SEMAPHORE, JOIN, OMP_BARRIER = 0, 3, 4, 5, 7, 12
HANDOFF, TIMEOUT, NEVER = -2, -3, -4


class Doing(NamedTuple):
    state: int
    reason: int
    stack: tuple
    object: str | None = None
    awaited: tuple = ()  # or, as a number, why nobody is


def held(name):
    return HELD, name


def spawned(group):
    return THREAD, group


def busy(*stack):
    return Doing(BUSY, WORKING, stack)


def ready(*stack):
    return Doing(READY, WORKING, stack)


def sleeping(*stack):
    return Doing(BLOCKED, SLEEP, stack)


def waiting(name, *stack, on=(), state=BLOCKED):
    if isinstance(on, int):
        return Doing(state, ON_OBJECT, stack, name, on)
    return Doing(state, ON_OBJECT, stack, name, (on,) if isinstance(on, str) else tuple(on))


class Table(dict):
    """Numbers its keys in the order in which they are first looked up."""

    def __missing__(self, key):
        self[key] = len(self)
        return self[key]


class Sketch:
    def __init__(self, cpus=2, **run):
        self.cpus = cpus
        self.run = run
        self.executable = "/srv/app"
        self.stuck_ns = None  # of every thread
        self.addresses = {}  # of functions
        self.roles = {}      # of functions
        self.kinds = {}      # of objects
        self.acquisitions = {}  # of objects; by default, two for each wait
        self.counters = {}   # a stage's name, and its tables
        self.functions, self.objects, self.groups, self.threads = Table(), Table(), Table(), Table()
        self.contexts, self.activities, self.thread_sets = Table(), Table(), Table()
        self.stages = Table({"": 0})
        self.snapshots = []
        self.state_ns = {}
        self.wait_ns = {}
        self.present = set()

    def context(self, stack):
        parent = -1
        for frame in stack:
            kind, name = (CODE, frame) if isinstance(frame, str) else frame
            table = (self.functions, self.objects, self.groups)[kind]
            parent = self.contexts[parent, kind, table[name], -1]
        return parent

    def activity(self, doing):
        awaited = -1 if doing.object is None else self.objects[doing.object]
        context = self.context(doing.stack)
        return self.activities[doing.state, context, doing.reason, awaited, -1, -1]

    def add(self, ms, threads, stage="", snapshots=None):
        """Adds a stretch of time: by default, a snapshot a millisecond. Stage None is a pause."""
        changes = []
        cpus = iter(range(self.cpus))
        for name in self.present - threads.keys():
            changes += [self.threads[name], -1, -1, -1]
        self.present = set(threads)
        for name, doing in threads.items():
            thread = self.threads[name]
            awaited = doing.awaited or -1
            if isinstance(awaited, tuple):
                awaited = self.thread_sets[tuple(self.threads[other] for other in awaited)]
            changes += [thread, self.activity(doing), next(cpus) if doing.state < READY else -1,
                        awaited]
            self.state_ns.setdefault(name, [0] * 4)[doing.state] += round(ms * MS)
            if doing.object is not None:
                key = stage, self.objects[doing.object]
                self.wait_ns.setdefault(key, []).append(round(ms * MS))
        count = snapshots or max(1, round(ms))
        row = [round(ms * MS / count), -1 if stage is None else self.stages[stage]]
        self.snapshots += [row + changes] + [row] * (count - 1)
        return self

    def count(self, table, row, stage=""):
        """Adds a row of exact counters."""
        self.counters.setdefault(stage, {}).setdefault(table, []).append(row)

    def stage(self, name):
        waits = {index: times for (stage, index), times in self.wait_ns.items() if stage == name}
        taken = {self.objects[lock]: count for lock, count in self.acquisitions.items()}
        return {
            "name": name,
            "sites": [[index, -1, taken.get(index, 2 * len(times)), len(times), sum(times)]
                      for index, times in waits.items()],
            "waits": [[index, max(times), 0,
                       *(sum(min(27, (time >> 8).bit_length()) == bucket for time in times)
                         for bucket in range(28))] for index, times in waits.items()],
            **self.counters.get(name, {}),
        }

    def document(self):
        wall_ns = sum(row[0] for row in self.snapshots)
        return {
            "format": "qprof", "version": 1,
            "run": {"command": ["./app"], "host": "node", "mode": "record", "wall_ns": wall_ns,
                    "end": "exit", "status": 0, **self.run},
            "machine": {"allowed": list(range(self.cpus))},
            "sampler": {"placement": "free", "snapshots": len(self.snapshots)},
            "processes": [{"pid": 100, "name": "app"}],
            "files": ["app.c"],
            "modules": [{"path": self.executable, "symbols": True, "lines": True}],
            "functions": [{"name": name, "module": 0, "file": 0, "line": 10 * index + 10,
                           "address": self.addresses.get(name, 0),
                           "role": self.roles.get(name, "program")}
                          for name, index in self.functions.items()],
            "locations": [[index, 0, 10 * index + 11, self.addresses.get(name, 0), 0]
                          for name, index in self.functions.items()],
            "contexts": list(self.contexts),
            "groups": [{"name": name} for name in self.groups],
            "threads": [{"name": name, "tid": 100 + index, "process": 0, "start_ns": 0,
                         "end_ns": wall_ns, "state_ns": self.state_ns[name],
                         "stuck_ns": self.stuck_ns}
                        for name, index in self.threads.items()],
            "objects": [{"name": name, "kind": self.kinds.get(name, MUTEX), "instances": 1}
                        for name in self.objects],
            "thread_sets": list(self.thread_sets),
            "activities": list(self.activities),
            "snapshots": self.snapshots,
            "stages": [self.stage(name) for name in self.stages],
        }

    def write(self, path):
        path.write_text(json.dumps(self.document()))
        return path


def convoy():
    """On two CPUs: 100 ms of serial set-up, 200 ms behind a lock, and 100 ms in parallel."""
    worker = "main", spawned("worker"), "work"
    sketch = Sketch(cpus=2)
    sketch.add(100, {"main": busy("main", "setup")}, stage="load")
    sketch.add(200, {"one": busy(*worker, held("cache_lock"), "rebuild"),
                     "two": waiting("cache_lock", *worker, on="one")}, stage="solve")
    # One thread takes it again and again, so the work comes in pieces that the other could share.
    sketch.acquisitions["cache_lock"] = 100
    sketch.add(100, {"one": busy(*worker, "compute"), "two": busy(*worker, "compute")},
               stage="solve")
    return sketch


HOSTILE_NAMES = [
    "</script><script>document.title='broken'</script>",
    "<img src=x onerror=\"document.title='broken'\">",
    "<!--<script>",
    'quote" back\\slash\\',
    "a;b &lt; \\N",
    "lock 12",
    "__proto__",
    "名前\u2028",
]


def hostile():
    """Each hostile name is that of a thread, a function, an object and a stage."""
    sketch = Sketch(cpus=2, command=HOSTILE_NAMES, host=HOSTILE_NAMES[0])
    for name in HOSTILE_NAMES:
        sketch.add(20, {name: busy("main", held(name), name),
                        "waiter": waiting(name, "main", on=name)}, stage=name)
    return sketch


def team(threads, cpus, rounds, seed=1):
    """An OpenMP solver: serial set-up, then rounds of uneven work, a lock and a barrier."""
    dice = random.Random(seed)
    region = "main", "solve", spawned("OpenMP team"), "solve: omp parallel (app.c:40)"
    names = [f"worker-{index}" for index in range(threads)]
    sketch = Sketch(cpus)
    sketch.roles[region[-1]] = "omp_region"
    sketch.kinds["barrier (app.c:52)"] = OMP_BARRIER
    sketch.add(4 * rounds, {names[0]: busy("main", "read_mesh")}, stage="load")
    for _ in range(rounds):
        left = {name: dice.randint(4, 20) for name in names}
        while working := [name for name in names if left[name] > 0]:
            doing = dict.fromkeys(names, waiting("barrier (app.c:52)", *region, on=working))
            holder = None
            for name in working:
                if left[name] > 1 or dice.random() < 0.5:
                    doing[name] = busy(*region, "relax", dice.choice(["stencil", "boundary"]))
                elif holder:
                    doing[name] = waiting("sum_lock", *region, "reduce", on=holder)
                else:
                    holder = name
                    doing[name] = busy(*region, "reduce", held("sum_lock"), "accumulate")
            running = [name for name in working if doing[name].state == BUSY]
            for name in running[:cpus]:
                left[name] -= 1
            for name in running[cpus:]:
                doing[name] = ready(*doing[name].stack)
            sketch.add(1, doing, stage="solve")
    return sketch
