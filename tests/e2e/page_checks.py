"""Checks that hold for the page of any profile. To try them on some of your own:

    python3 tests/e2e/page_checks.py profile.json...
"""

import collections
import json
import re
import sys
import tempfile
from pathlib import Path

import browser
import harness

UNITS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1, "%": 0.01, "×": 1, "": 1}

SHOW_ALL = """[...document.querySelectorAll(".table-foot button")].forEach((more) => {
    while (!more.hidden) more.click();
})"""

# For each table, its titles and then its rows. A share is followed by a time that the text lacks.
READ_TABLES = """Object.fromEntries([...document.querySelectorAll("section:has(table)")].map(
    (section) => [section.id, [...section.querySelectorAll("tr")].map((row) =>
        [...row.children].map((cell) => cell.textContent.replace(/(?<=^[\\d.]+%) .*/, "")))]))"""

LINKS = ('[...document.querySelectorAll(`#findings .link, :is(#functions, #objects, #regions, '
         '#io, #modules) tr:nth-child(-n + %d) td button`)]')

# Clicks some links, and says what is wrong with where each leads.
FOLLOW = """%s.slice(%d, %d).map((link) => {
    link.click();
    const find = (selector) => document.querySelector(selector);
    const isInView = (mark) => {
        const { x, y, width, height } = mark.getBoundingClientRect();
        return width >= 4 && document.elementFromPoint(x + width / 2, y + height / 2) === mark;
    };
    const total = find("#lead .total")?.textContent;
    const caption = find("#lead-text").textContent;
    const cells = link.closest("td.number") ? [link] : [...link.closest("tr")?.children ?? []];
    const sampled = find("#flame button")?.textContent.replace("all: ", "");
    const name = `${(link.closest("tr")?.firstChild ?? link).textContent}: ${caption}`;
    if (![...document.querySelectorAll("#flame .marked")].some(isInView)) {
        return `no mark in view for ${name}`;
    }
    if (cells.length > 0 && !caption.includes("waiting under it") &&
        !cells.some((cell) => ` ${cell.textContent}`.endsWith(` ${total}`))) {
        return `not the row's total for ${name}`;
    }
    // Only objects and regions have exact totals, which the snapshots may miss.
    const isExact = link.closest("#objects, #regions, #findings") ||
        find("#footer").textContent.includes("evenly spaced");
    return sampled === total || (isExact && caption.includes(sampled))
        ? null : `the stacks have ${sampled} for ${name}`;
}).filter(Boolean)"""


def follow_links(reader, rows):
    """Follows the findings, and the first rows of each table. Returns how many, and the faults."""
    reader.evaluate(SHOW_ALL)
    reader.evaluate("document.querySelector('#findings + button')?.click()")
    links = LINKS % rows
    count = reader.evaluate(f"{links}.length")
    return count, [fault for first in range(0, count, 50)
                   for fault in reader.evaluate(FOLLOW % (links, first, first + 50))]


def text_rows(text, title):
    """The rows of one of the text's tables, each by its columns' titles."""
    found = re.search(rf"^{re.escape(title)}  .*\n((?:  .*\n)*)", text, re.M)
    lines = re.sub("ran with|[█▓▒░]", "", found[1] if found else "").splitlines()
    titles, *rows = [re.split("  +", line.strip()) for line in lines] or [[]]
    return [dict(zip(titles, row)) for row in rows if len(row) == len(titles)]


def value_at(row, path):
    for key in path.split("."):
        row = (row[int(key)] if isinstance(row, list) else row.get(key)) if row else None
    return row


def shows(cell, column, row, summary):
    """Is the cell the JSON's figure, to its last digit?"""
    value = value_at(row, column["key"])
    figure = re.fullmatch(r"([\d,]+\.?(\d*)) ?(ns|µs|ms|s|%|×|)(/.*)?", cell)
    if not figure or isinstance(value, (str, list, dict)):
        return cell != "–" or not value or column["unit"] == "parties"
    if "whole" in column:
        whole = value_at(summary, column["whole"]) or value_at(row, column["whole"])
        value = value / whole if whole else 0
    shown = float(figure[1].replace(",", ""))
    return abs(shown - value / UNITS[figure[3]]) <= 0.5001 * 10 ** -len(figure[2])


def table_faults(shape, cells, text, summary):
    titles, *lines = cells
    on_page = [dict(zip(titles, line)) for line in lines]
    in_text = text_rows(text, shape["title"])
    named = {column["title"] for column in shape["columns"] if column["unit"] in ("name", "text")}
    shared = [title for title in titles if in_text and title in in_text[0] and title not in named]

    def figures(rows):
        return collections.Counter(tuple(row[title].replace("–", "-") for title in shared)
                                   for row in rows)

    # The page leaves out a function that has nothing to show.
    for row in (figures(in_text) - figures(on_page)) if on_page else ():
        if shape["key"] != "functions" or row[1] != "0%":
            yield f"{shape['key']}: only the text has {dict(zip(shared, row))}"
    if on_page and shape["key"] in ("objects", "threads", "processes", "io") and \
            len(in_text) != len(on_page):
        yield f"{shape['key']}: {len(in_text)} rows in the text, {len(on_page)} on the page"
    # The page has the JSON's rows in their order, so each search goes on from the last.
    rows = iter(summary[shape["key"]])
    columns = [column for column in shape["columns"] if column["title"] in titles]
    for line in on_page:
        if not any(all(shows(line[column["title"]], column, row, summary) for column in columns)
                   for row in rows):
            yield f"{shape['key']}: the JSON lacks {line}"
            return


def disagreements(reader, profile):
    """Between the page that is open, the text and the JSON."""
    reader.evaluate(SHOW_ALL)
    data = json.loads(reader.evaluate("document.getElementById('data').textContent"))
    summary = harness.summarize(profile)
    text = harness.dump("--all", "--top", "1000000", profile, env={"COLUMNS": 400}).stdout
    tables = reader.evaluate(READ_TABLES)
    faults = [f"the page has another {key}" for key in summary
              if data["summary"][key] != summary[key]]
    for shape in data["tables"]:
        if shape["key"] in tables:
            faults += table_faults(shape, tables[shape["key"]], text, summary)

    wall, effective, nominal, _ = reader.texts("#figures dd")
    threads = reader.texts("#chosen")[0].removeprefix("of ")
    phrases = [f"{wall} with {threads} on", f"{effective} effective, {nominal} nominal"]
    phrases += [re.sub("faster if fixed", " faster if fixed (", gain)
                for gain in reader.texts("#findings .gain") if "100" not in gain]
    words = " ".join(text.split())
    faults += [f"the text lacks {phrase}" for phrase in phrases if phrase not in words]
    ledger = reader.texts("#ledger > div > :is(span, strong)")
    lines = [(name, time, share) for name, share, time in zip(*[iter(ledger)] * 3)]
    for cause, time, share in re.findall(r"^  (\w+) +([\d.]+ ?\w*) +([\d.]+%)",
                                         text.split("Where the CPU")[-1].split("\n\n")[0], re.M):
        if not any(line[0].startswith(cause) and line[1:] == (time, share) for line in lines):
            faults.append(f"the page's ledger lacks {cause} {time} {share}")
    return faults


def main():
    failed = False
    for kind in browser.Chromium, browser.Firefox:
        reader = kind()
        try:
            for profile in (Path(name).resolve() for name in sys.argv[1:]):
                with tempfile.NamedTemporaryFile(suffix=".html") as page:
                    harness.dump("--format", "html", "-o", page.name, profile)
                    reader.open(Path(page.name))
                faults = disagreements(reader, profile)
                followed, astray = follow_links(reader, rows=1_000_000)
                faults += astray + reader.errors
                print(f"{kind.__name__}, {profile.name}: {followed} links, {len(faults)} faults",
                      *faults[:10], sep="\n  ", flush=True)
                failed |= bool(faults)
        finally:
            reader.close()
    return failed


if __name__ == "__main__":
    sys.exit(main())
