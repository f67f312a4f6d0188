"""What qprof-dump makes of a profile that was reformatted, damaged or made to mislead."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
import zlib

import harness
import sketch


class Case(harness.Case):
    def setUp(self):
        self.document = sketch.convoy().document()
        self.text = json.dumps(self.document).encode()
        self.path = self.new_directory() / "input.json"

    def report(self, data, *options, status=0):
        self.path.write_bytes(data)
        return harness.dump(*options, self.path, status=status)


class Reformatted(Case):
    def test_the_report_stays_the_same(self):
        harness.require("jq")
        real = self.recorded("drill.c", options=["--events"]).profile_path.read_bytes()
        indented = self.execute(["jq", "--sort-keys", "--tab", "."], stdin=real).stdout_bytes
        forms = {
            "jq": indented, "jq -c": self.execute(["jq", "-c", "."], stdin=real).stdout_bytes,
            "CRLF": indented.replace(b"\n", b"\r\n"), "BOM": b"\xef\xbb\xbf" + real,
            "gzip": gzip.compress(real),
            "keys reversed": json.dumps(dict(reversed(json.loads(real).items()))).encode()}
        for options in (["--all"], ["--all", "--format", "json"]):
            expected = self.report(real, *options).stdout
            for name, data in forms.items():
                self.assertEqual(self.report(data, *options).stdout, expected, name)
            for data in (real, forms["gzip"]):
                self.assertEqual(harness.dump(*options, "-", stdin=data).stdout, expected)


class Refused(Case):
    def assertRefused(self, data, cause):
        run = self.report(data, status=1)
        self.assertEqual(run.stdout, "")
        self.assertRegex(run.stderr, rf"\Aqprof-dump: {self.path}: [^\n]*({cause})[^\n]*\n\Z")

    def altered(self, **keys):
        return json.dumps(self.document | keys).encode()

    def test_truncated(self):
        self.assertRefused(b"", "empty")
        for length in (1, len(self.text) // 2, len(self.text) - 1):
            self.assertRefused(self.text[:length], "truncated")
        self.assertRefused(gzip.compress(self.text)[:-20], "truncated gzip")

    def test_foreign(self):
        summary = self.report(self.text, "--format", "json").stdout_bytes
        for data in (b'{"traceEvents": []}', b"[1, 2]", b"\x7fELF\x02\x01\x01\0\0\0",
                     b"main;f 12\n"):
            self.assertRefused(data, "not a qprof profile")
        self.assertRefused(summary, "a summary that qprof-dump wrote")

    def test_packed_or_encoded_in_another_way(self):
        zipped, tarred = io.BytesIO(), io.BytesIO()
        with zipfile.ZipFile(zipped, "w") as archive:
            archive.writestr("profile.json", self.text)
        with tarfile.open(fileobj=tarred, mode="w:gz") as archive:
            archive.addfile(tarfile.TarInfo("profile.json"))
        for data, cause in ((bz2.compress(self.text), "bzip2"), (lzma.compress(self.text), "xz"),
                            (b"\x28\xb5\x2f\xfd\x04", "zstd"), (zipped.getvalue(), "zip archive"),
                            (tarred.getvalue(), "tar archive"),
                            (gzip.compress(gzip.compress(self.text)), "twice")):
            self.assertRefused(data, cause)
        for code in ("UTF-16", "UTF-16LE", "UTF-16BE", "UTF-32"):
            self.assertRefused(self.text.decode().encode(code), f"saved as {code},")

    def test_newer(self):
        self.assertRefused(self.altered(version=3, snapshots={"new": "layout"}),
                           "version 3 is newer")

    def test_inconsistent(self):
        self.assertRefused(self.altered(functions=[]), "inconsistent profile.*locations")
        self.assertRefused(self.altered(snapshots=self.document["snapshots"][:9]), "snapshots last")

    def test_oversized(self):
        packer = zlib.compressobj(1, wbits=31)
        member = packer.compress(b" " * (16 << 20)) + packer.flush()
        self.assertRefused(member * 25, "too large")
        self.assertRefused(b'{"run": ' + b"[" * 100000, "depth|deep|truncated")

    def test_what_is_no_file(self):
        for path, cause in ((self.path, "No such file"), (self.path.parent, "Is a directory")):
            self.assertIn(f"{path}: {cause}", harness.dump(path, status=1).stderr)
        self.assertIn("standard input: ", harness.dump("-", stdin=self.text[:99], status=1).stderr)


class Names(Case):
    def renamed(self, suffix):
        text = self.text
        for name in (b"rebuild", b"cache_lock", b"worker", b"solve", b"two", b"./app", b"app.c",
                     b"/srv/app", b"node"):
            text = text.replace(b'"%s"' % name, b'"%s%s"' % (name, suffix))
        return text

    def test_escapes_reach_no_terminal(self):
        data = self.renamed(rb"\u001b]0;title\u0007\u009b2J\r\u202e")
        for options in (["--all"], ["--annotate", "work"], ["-f", "folded"], ["-f", "dot"]):
            output = self.report(data, *options).stdout
            self.assertRegex(output, r"rebuild\?+]0.title\?+2J\?+")
            self.assertFalse(set(output) & set("\x1b\x07\x9b\r\u202e"))

    def test_bytes_that_are_not_utf8_cost_only_themselves(self):
        run = self.report(self.renamed(b"\xff\xc3"), "--all", "--format", "json")
        summary = harness.Summary(json.loads(run.stdout_bytes))
        self.assertEqual(summary.function("rebuild??")["self_busy_s"], 0.2)
        self.assertEqual(summary["findings"][0]["object"], "cache_lock??")
