"""Runs the examples on a page of the manual, and compares what they print with what the page shows.

| Block | Is |
|---|---|
| `console` | Commands after `$ `, each followed by its output. Only one before `echo $?` may fail |
| `pycon` | A Python session, as doctest reads it |
| `sh`, `python` | A script that must succeed. Its output is not compared |

It needs only the standard library, so that a fresh installation can run `python manual.py PAGE`.
"""

import doctest
import math
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

LANGUAGES = "console", "sh", "pycon", "python"
WILDCARD = "..."
#: Sizes and errors move a little with the metadata and with the releases of the compressors.
TOLERANCE = 0.05

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.S | re.M)
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?%?"
TOKEN = re.compile(rf"\.\.\.|{NUMBER}|\w+|\S")
#: The command logs these lines only if it takes some seconds.
PROGRESS = re.compile(r"^progress: .*\n", re.M)


class Block(NamedTuple):
    language: str
    text: str


def blocks_of(page):
    return [Block(*found) for found in BLOCK.findall(Path(page).read_text())]


def is_same_token(shown, printed):
    """Whole numbers, such as counts and shapes, must be equal. Others need only be near."""
    if shown == printed:
        return True
    if not (re.fullmatch(NUMBER, shown) and re.fullmatch(NUMBER, printed)):
        return False
    if shown.lstrip("-").isdigit() and printed.lstrip("-").isdigit():
        return False
    return math.isclose(float(shown.rstrip("%")), float(printed.rstrip("%")), rel_tol=TOLERANCE)


def matches(shown, printed):
    """Whether `printed` is what `shown` says, apart from spacing. `...` stands for any text."""
    tokens = TOKEN.findall(printed)
    # The numbers of printed tokens that the shown ones so far can account for.
    ends = {0}
    for token in TOKEN.findall(shown):
        if token == WILDCARD and ends:
            ends = set(range(min(ends), len(tokens) + 1))
        else:
            ends = {
                end + 1 for end in ends if end < len(tokens) and is_same_token(token, tokens[end])
            }
    return len(tokens) in ends


def run_shell(script):
    return subprocess.run(
        ["bash", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def run_script(script):
    done = run_shell(f"set -e\n{script}")
    assert done.returncode == 0, f"{script}failed with:\n{done.stdout}"


def run_console(session):
    before, *entries = re.split(r"^\$ ", session.replace("\\\n", ""), flags=re.M)
    assert not before, f"no command comes before:\n{before}"
    status = 0
    for entry, next_entry in zip(entries, [*entries[1:], ""], strict=True):
        command, _, shown = entry.partition("\n")
        done = run_shell(f"(exit {status}); {command}")
        status = done.returncode
        printed = PROGRESS.sub("", done.stdout)
        assert status == 0 or next_entry.startswith("echo $?"), f"$ {command}\nfailed:\n{printed}"
        assert matches(shown, printed), f"$ {command}\nis shown with:\n{shown}prints:\n{printed}"


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        return matches(want, got)


def run_pycon(session, names):
    test = doctest.DocTestParser().get_doctest(session, names, "the page", None, 0)
    report = []
    runner = doctest.DocTestRunner(Checker(), verbose=False)
    results = runner.run(test, out=report.append, clear_globs=False)
    assert results.attempted, f"there is no >>> in:\n{session}"
    assert not results.failed, "".join(report)
    names.update(test.globs)


def run_page(page, languages=LANGUAGES):
    """Runs the blocks in turn, in the current folder. Those in Python share their names."""
    names = {}
    for language, text in blocks_of(page):
        if language not in languages:
            continue
        if language == "console":
            run_console(text)
        elif language == "sh":
            run_script(text)
        elif language == "pycon":
            run_pycon(text, names)
        else:
            exec(text, names)


if __name__ == "__main__":
    run_page(sys.argv[1])
