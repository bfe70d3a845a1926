"""Finds the manual's examples, and the commands in them."""

import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

from tests.support.shared import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(r"^ *(`{3,}|~{3,}) *(.*)\n((?:.*\n)*?) *\1$", re.M)
_SUBSTITUTION = re.compile(r"[$<]\(([^()]*)\)")


@dataclass(frozen=True)
class Block:
    """A fenced example on a page of the manual."""

    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def steps(self):
        """A shell example's lines, each with the output that is shown for it, or None."""
        text = self.text.replace("\\\n", "")
        if self.language == "console":
            return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M)
        return [(line, None) for line in text.splitlines() if line.strip()]


def blocks_of(page):
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, found.start()) + 1, found[2], textwrap.dedent(found[3]))
        for found in _FENCED.finditer(text)
    ]


def commands_in(line):
    """Yield the words of each command on a shell line, without assignments and redirections."""
    while inner := _SUBSTITUTION.search(line):
        yield from commands_in(inner[1])
        line = line.replace(inner[0], "OUTPUT")
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words, tokens = [], iter([*lexer, ";"])
    for token in tokens:
        if token in ("<", ">", ">>", ">&"):
            next(tokens)
        elif token in (";", "&", "&&", "|", "||"):
            yield from filter(None, [words])
            words = []
        elif words or not re.match(r"\w+=", token):
            words.append(token)


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
