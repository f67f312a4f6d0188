"""Installs from the tarball, deletes the sources, moves the prefix, and uses what is left."""

import json
import os
import re
import shlex
import shutil
import tarfile
import tempfile
import unittest
from pathlib import Path

import harness

PROGRAM = harness.PROGRAMS / "installed.c"


def make(directory, *arguments, status=0, env=None):
    command = ["make", "BUILD=build", "LDCONFIG=true", *arguments]
    return harness.Run(command, directory, env=env).finish(status, timeout=300)


def files_under(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if not path.is_dir()}


@unittest.skipIf(harness.SANITIZED, "the sanitized objects are not for installing")
class Installed(harness.Case):
    @classmethod
    def setUpClass(cls):
        scratch = Path(tempfile.mkdtemp(prefix="qprof-test-")).resolve()
        cls.addClassCleanup(shutil.rmtree, scratch)
        make(harness.ROOT, "dist", f"BUILD={scratch}")
        [tarball] = scratch.glob("qprof-*.tar.gz")
        with tarfile.open(tarball) as archive:
            archive.extractall(scratch)
        sources = scratch / tarball.name.removesuffix(".tar.gz")
        cls.version = sources.name.removeprefix("qprof-")

        # Fresh copies of this build's objects spare compiling everything again.
        shutil.copytree(harness.BUILD / "obj", sources / "build" / "obj",
                        copy_function=shutil.copyfile,
                        ignore=shutil.ignore_patterns("*.d", "tests"))
        make(sources, "install", f"PREFIX={scratch / 'first'}")

        stage = scratch / "stage with spaces"
        make(sources, "install", f"DESTDIR={stage}", "PREFIX=/opt/qprof")
        cls.staged = files_under(stage)
        (stage / "opt/qprof/bin/neighbour").touch()
        make(sources, "uninstall", f"DESTDIR={stage}", "PREFIX=/opt/qprof")
        cls.left_by_uninstall = files_under(stage)

        shutil.rmtree(sources)
        cls.prefix = (scratch / "first").rename(scratch / "moved")
        cls.search_path = {"PKG_CONFIG_PATH": cls.prefix / "lib" / "pkgconfig"}

    def assert_profiled(self, run, calls):
        self.assertEqual(run.stdout, "1000\n")
        report = self.execute([self.prefix / "bin/qprof-dump", "--format", "json",
                               run.profile_path])
        summary = harness.Summary(json.loads(report.stdout))
        self.assertEqual(summary.object("total_lock")["acquisitions"], 1000)
        if calls:
            self.assertEqual(summary.function("add_one")["calls"], calls)

    def compile(self, *flags):
        run = self.execute(["gcc", "-g", "-pthread", *flags, PROGRAM, "-o", "app"])
        return run.directory / "app"

    def test_layout(self):
        expected = {"bin/qprof", "bin/qprof-dump", "include/qprof.h", "lib/libqprof.so",
                    "lib/libqprof.so.0", "lib/pkgconfig/qprof.pc", "lib/pkgconfig/qprof-gcc.pc",
                    "lib/pkgconfig/qprof-clang.pc", "share/man/man1/qprof.1",
                    "share/man/man1/qprof-dump.1"}
        self.assertEqual(expected - files_under(self.prefix), set())

    def test_destdir_stages_the_same_files(self):
        self.assertEqual(self.staged, {f"opt/qprof/{name}" for name in files_under(self.prefix)})

    def test_uninstall_removes_only_its_own_files(self):
        self.assertEqual(self.left_by_uninstall, {"opt/qprof/bin/neighbour"})

    def test_versions_agree(self):
        for command in ([self.prefix / "bin/qprof", "--version"],
                        [self.prefix / "bin/qprof-dump", "--version"],
                        ["pkg-config", "--modversion", "qprof"]):
            self.assertIn(self.version, self.execute(command, env=self.search_path).stdout.split())

    def test_library_has_a_soname_and_needs_only_libc(self):
        dynamic = self.execute(["readelf", "--dynamic", self.prefix / "lib/libqprof.so"]).stdout
        self.assertRegex(dynamic, r"\(SONAME\).*\[libqprof\.so\.0\]")
        for needed in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic):
            self.assertRegex(needed, r"^(libc\.|libgcc_s\.|ld-linux)")

    def test_linking_through_pkg_config(self):
        flags = self.execute(["pkg-config", "--cflags", "--libs", "qprof"], env=self.search_path)
        program = self.compile("-finstrument-functions", *shlex.split(flags.stdout))
        self.assert_profiled(self.execute([program]), calls=1000)

    def test_record_through_a_symbolic_link(self):
        program = self.compile(f"-I{self.prefix / 'include'}")
        link = self.new_directory() / "qprof"
        link.symlink_to(self.prefix / "bin/qprof")
        self.assert_profiled(self.execute([link, "record", "--", program]), calls=None)

    def test_cmake_recipe_from_the_manual(self):
        harness.require("cmake")
        manual = (harness.ROOT / "docs" / "install.md").read_text()
        project = self.new_directory()
        (project / "CMakeLists.txt").write_text(re.search(r"```cmake\n(.*?)```", manual, re.S)[1])
        shutil.copy(PROGRAM, project / "app.c")
        self.execute(["cmake", "-B", "build", "-DPROFILE=ON", f"-DCMAKE_PREFIX_PATH={self.prefix}"],
                     directory=project)
        self.execute(["cmake", "--build", "build"], directory=project)
        self.assert_profiled(self.execute([project / "build" / "app"]), calls=1000)


class MissingLibraries(harness.Case):
    def test_make_names_them_and_their_packages(self):
        run = make(harness.ROOT, f"BUILD={self.new_directory()}", status=2,
                   env={"PKG_CONFIG_LIBDIR": os.devnull, "PKG_CONFIG_PATH": ""})
        self.assertIn("Missing: capstone hwloc jansson libdw libelf ncursesw zlib\n", run.stderr)
        self.assertIn("apt-get install libcapstone-dev libhwloc-dev", run.stderr)
