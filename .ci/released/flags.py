"""Checks that today's binaries parse every command, flag and choice that a release's binaries do.

usage: flags.py RELEASED_BINS_SOURCE OLD_PREFIX NEW_PREFIX

A prefix and a binary's name make its path.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# One of these suits each flag that takes free text.
VALUES = [
    "1",
    "0.5",
    "a",
    "a=1",
    "a:1",
    "a/b",
    "a/b:1",
    "ttft:1",
    "ttft",
    "stall",
    "1s",
    "2026-08",
    "2026-01-01",
    "{}",
]


def help_of(prefix: str, words: list[str]) -> str | None:
    """What `--help` prints after these words, or None if they do not parse. Nothing is ever run."""
    ran = subprocess.run(
        [prefix + words[0], *words[1:], "--help"], capture_output=True, text=True, env={}
    )
    return ran.stdout if ran.returncode == 0 else None


def spellings(old: str, command: list[str], flag: str, values: list[str]) -> Iterator[list[str]]:
    """The flag, and each abbreviation of it, that the release takes."""
    for length in range(len(flag), 2 if flag.startswith("--") else 1, -1):
        words = [*command, flag[:length], *values]
        if help_of(old, words) is None:
            return
        yield words


def accepted(old: str, command: list[str], aliases: list[str]) -> Iterator[list[str]]:
    """Command lines that the release parses, for this command and those below it."""
    text = help_of(old, command)
    assert text is not None, command
    yield command
    for entry in re.split(r"\n(?=  -\w|      --\w)", text)[1:]:
        head = re.split(r"\s{2,}|\n", entry.strip())[0]
        listed = re.search(r"\[possible\s+values:\s+([^\]]+)\]", entry)
        choices = (
            re.split(r",\s+", listed[1])
            if listed
            else re.findall(r"^ +- ([\w-]+)(?::|$)", entry, re.M)
        )
        for flag in re.findall(r"(?<![\w<-])--?\w[\w-]*", head):
            tries = [[value] for value in choices or VALUES] if "<" in head or "[" in head else [[]]
            parsed = (
                values for values in tries if help_of(old, [*command, flag, *values]) is not None
            )
            found = list(parsed) if choices else [next(parsed, None)]
            if None in found or not found:
                sys.exit(f"no value in VALUES suits `{' '.join(command)} {head}`")
            for values in found:
                yield from spellings(old, command, flag, values or [])
    # Help does not list hidden aliases, so each one in the source is tried on every command.
    for alias in aliases:
        tried = ([*command, f"--{alias}", *values] for values in [[], ["1"]])
        yield from (words for words in tried if help_of(old, words) is not None)
    commands = re.search(r"^Commands:\n((?:.+\n)+)", text, re.M)
    for name in re.findall(r"^  (\S+)", commands[1] if commands else "", re.M):
        if name != "help":
            yield from accepted(old, [*command, name], aliases)


def main() -> None:
    source, old, new = sys.argv[1:]
    lines: list[list[str]] = []
    for folder in sorted(Path(source).glob("infx-*")):
        code = "".join(file.read_text() for file in folder.glob("*.rs"))
        declared = re.findall(r'alias(?:es)? = (\[[^\]]*\]|"[^"]*")', code)
        lines += accepted(old, [folder.name], re.findall(r'"([^"]+)"', " ".join(declared)))
    refused = [words for words in lines if help_of(new, words) is None]
    for words in refused:
        print(f"no longer parses: {' '.join(words)}")
    print(f"{len(lines) - len(refused)} passed, {len(refused)} failed")
    sys.exit(1 if refused or not lines else 0)


if __name__ == "__main__":
    main()
