"""Totals stay exact with many processes, threads, locks and functions.

`make bench ARGS=scale/` runs the same program at full size.
"""

import resource
import shutil
from pathlib import Path

import harness
import unharmed
from unharmed import losses

BENCH = harness.ROOT / "bench" / "overhead"


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


class Scale(harness.Case):
    def exact_runs(self, case, count, kind="mutex", **options):
        for run in self.both_ways(BENCH / "scale.c", case, count, **options):
            counted = sum(row["acquisitions"] for row in run.summary["objects"]
                          if row["kind"] == kind)
            self.assertIn(f"acquisitions {counted}\n", run.stdout)
            self.assertLessEqual(set(losses(run)), set(run.summary.warning_codes))
            yield run

    def assertAllThreadsCounted(self, run, count):
        listed = sum(thread["count"] for thread in run.profile["threads"])
        self.assertBetween(count + 1, listed, listed + losses(run).get("thread_exits", 0))

    def test_live_threads(self):
        for run in self.exact_runs("live_threads", 500):
            self.assertEqual(len(run.profile["threads"]), 501)

    def test_more_threads_than_descriptors(self):
        for run in self.exact_runs("live_threads", 200, preexec_fn=few_descriptors):
            self.assertEqual(len(run.profile["threads"]), 201)
            self.assertIn("thread_states", losses(run))
            self.assertEqual(run.profile["warnings"], [])

    def test_brief_threads_share_rows(self):
        """They also outnumber the ids that the sampler remembers, and must not oust main's."""
        for run in self.exact_runs("brief_threads", 20_000):
            self.assertAllThreadsCounted(run, 20_000)
            self.assertLess(len(run.profile["threads"]), 4200)

    def test_mutexes_are_one_object(self):
        for run in self.exact_runs("mutexes", 500_000):
            self.assertEqual([row["instances"] for row in run.summary["objects"]], [500_000])
            self.assertEqual(losses(run), {})

    def test_more_spinlocks_than_the_address_cache_holds(self):
        for run in self.exact_runs("spinlocks", 600_000, kind="spinlock"):
            self.assertIn("addresses", losses(run))

    def test_helpers_give_one_profile(self):
        run = self.recorded(BENCH / "scale.c", "helpers", 1200)
        self.assertEqual(unharmed.tally(run), 1200)
        self.assertEqual(sum(process["count"] for process in run.profile["processes"]), 1201)
        self.assertLess(len(run.profile["processes"]), 1030)
        self.assertIn("process_rows", run.summary.warning_codes)

    def test_more_different_programs_than_descriptors(self):
        folder = self.new_directory()
        program = harness.build(BENCH / "scale.c")
        for number in range(200):
            shutil.copy(program, folder / f"program{number}")
        run = self.recorded("sh", "-c", f"for p in {folder}/*; do $p helper 1; done",
                            preexec_fn=few_descriptors)
        self.assertEqual(unharmed.tally(run), 200)
        self.assertEqual(run.profile["warnings"], [])

    def test_functions(self):
        run = self.linked(BENCH / "scale.c", "functions", 3,
                          flags=["-O0", BENCH / "scale_functions.c"])
        self.assertEqual([row["calls"] for row in run.summary["functions"]
                          if row["name"].startswith("function_")], [3] * 1000)


class ManyUnits(harness.Case):
    """Enough compilation units for their debug information to be read on several threads."""

    UNITS = 24

    def sources(self):
        folder = harness.BUILD / "tests" / "programs" / "units"
        folder.mkdir(parents=True, exist_ok=True)
        for unit in range(self.UNITS):
            path = folder / f"unit_{unit}.c"
            text = "\n" * unit + f"""#include <pthread.h>
                static struct {{ long count; pthread_mutex_t lock; }} table_{unit};
                __attribute__((constructor)) static void fill_{unit}(void) {{
                    pthread_mutex_lock(&table_{unit}.lock);
                    pthread_mutex_unlock(&table_{unit}.lock);
                }}"""
            if not path.exists() or path.read_text() != text:
                path.write_text(text)
            yield path

    def test_each_unit_keeps_its_names_and_lines(self):
        expected = {(f"table_{unit}.lock", f"unit_{unit}.c", unit + 2)
                    for unit in range(self.UNITS)}
        for flags in ["-gz"], ["-gsplit-dwarf"], ["-flto", "-flto-partition=1to1"]:
            with self.subTest(flags[0]):
                run = self.recorded(BENCH / "trivial.c", flags=[*flags, *self.sources()])
                self.assertEqual({(row["name"], Path(row["file"]).name, row["line"])
                                  for row in run.summary["objects"]}, expected)
