"""Shows that the comparison can fail: it does each kind of harm on purpose, and must notice it."""

from collections.abc import Iterator

from bench.driver.suite import Row
from bench.driver.workspace import Failure, Workspace
from bench.harmless.compare import PROFILE, Case, Comparison, recorder

# What a shell does after qprof has ended, and the kind of difference that this must cause.
HARMS = {
    "no harm": ("true", "nothing"),
    "more output": ("echo more", "stdout"),
    "a message": ("echo more >&2", "stderr"),
    "another status": ("exit 3", "status"),
    "a crash": ("kill -SEGV $$", "status"),
    "a lost profile": (f"rm {PROFILE}", "profile"),
    "half a profile": (f"truncate --size 500 {PROFILE}", "profile"),
    "a hang": ("sleep 60", "hang"),
}


def check(workspace: Workspace) -> Iterator[Row]:
    comparison = Comparison(Case("steady", lambda _: ["echo", "steady"]), workspace)
    usual_limit_s = comparison.time_limit_s
    for name, (harm, kind) in HARMS.items():
        comparison.time_limit_s = 0.5 if kind == "hang" else usual_limit_s
        difference = comparison.run_under(["sh", "-c", f'"$@"; {harm}', "sh", *recorder(workspace)])
        found = difference.kind if difference else "nothing"
        yield Row(name, f"found {found}", "", kind, found == kind)

    erratic = Comparison(Case("erratic", lambda _: ["sh", "-c", "echo $$"]), workspace)
    try:
        erratic.confirm_plain(1)
        verdict = "accepted"
    except Failure:
        verdict = "refused"
    yield Row("a case whose plain runs disagree", verdict, "", "refused", verdict == "refused")
