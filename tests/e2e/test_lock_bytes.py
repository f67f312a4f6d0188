"""Synchronization objects keep their bytes, and other tools see the calls that the program made."""

import subprocess

import scenarios
import unharmed


def acquisitions(run, kind):
    return [row["acquisitions"] for row in scenarios.objects(run, kind)]


class Bytes(unharmed.Case):
    source = "bytes.c"

    def test_checksums_are_the_same_wherever_objects_live(self):
        for run in self.unharmed("everywhere"):
            self.assertEqual(sum(acquisitions(run, "rwlock")), 160)

    def test_a_file_mapped_in_anothers_place_has_its_own_locks(self):
        for run in self.unharmed("one_file_after_another"):
            self.assertCountEqual(acquisitions(run, "rwlock"), [3, 5])
            self.assertCountEqual(acquisitions(run, "mutex"), [6, 10])

    def test_locks_from_an_earlier_run_are_new_ones(self):
        for way in unharmed.WAYS:
            directory = self.execute(self.command(way, "save")).directory
            run = self.execute(self.command(way, "restore"), directory=directory)
            self.assertCountEqual(acquisitions(run, "rwlock"), [3, 5])
            self.assertCountEqual(acquisitions(run, "mutex"), [6, 10, 100])


class Sanitizers(unharmed.Case):
    source = "sanitized.c"

    def options(self, compiler, sanitizer):
        flag, directory = f"-fsanitize={sanitizer}", self.new_directory()
        if subprocess.run(f"{compiler} {flag} -xc - && ./a.out", shell=True, cwd=directory,
                          input=b"int main(){}", capture_output=True).returncode:
            self.skipTest(f"{compiler} {flag} does not work here")
        return {"compiler": compiler, "flags": [flag]}

    def check_correct(self, compiler, sanitizer):
        for run in self.unharmed("correct", build=self.options(compiler, sanitizer),
                                 env={"ASAN_OPTIONS": ""}):
            self.assertEqual((run.stdout, run.stderr), ("2000\n", ""))

    def test_gcc(self):
        for sanitizer in "thread", "address", "leak", "undefined":
            self.check_correct("gcc", sanitizer)

    def test_clang(self):
        for sanitizer in "thread", "address", "memory", "leak", "undefined":
            self.check_correct("clang", sanitizer)

    def test_a_real_fault_is_still_found(self):
        for way in unharmed.WAYS:
            run = self.execute(self.command(way, "inverted", **self.options("gcc", "thread")),
                               status=66)
            self.assertIn("lock-order-inversion", run.stderr)
