"""Completion in bash. An empty answer makes bash complete file names."""

import harness

SCRIPT = """
source "$0"
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
function=$(complete -p "${1##*/}" | sed 's/.*-F //; s/ .*//')
"$function" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]}"
"""


class Completion(harness.Case):
    def complete(self, program, line):
        path = harness.ROOT / "docs" / "completion" / f"{program.name}.bash"
        run = self.execute(["bash", "-c", SCRIPT, path, program, *line.split(" ")])
        self.assertEqual(run.stderr, "")
        return set(run.stdout.split())

    def test_qprof_dump(self):
        for line, expected in (("--fa", {"--fail-if"}), ("a.json --di", {"--diff"}),
                               ("--form", {"--format"}), ("-f h", {"html"}),
                               ("--format = t", {"text", "trace"}), ("--weight b", {"blame"}),
                               ("prof", set()), ("-o ", set())):
            self.assertEqual(self.complete(harness.QPROF_DUMP, line), expected, line)

    def test_qprof(self):
        for line, expected in (("re", {"record"}), ("record --sc", {"--scale"}),
                               ("record -o out --rate = 9 -q --pa", {"--paused"}),
                               ("t", {"top"}), ("top --i", {"--interval"}), ("top -n ", set()),
                               ("record -o bas", set()), ("record ./app --sc", set()),
                               ("record -- ./app --sc", set())):
            self.assertEqual(self.complete(harness.QPROF, line), expected, line)
        for line in ("record bas", "record --rate 9 bas", "record --paused -- bas"):
            self.assertIn("bash", self.complete(harness.QPROF, line), line)
