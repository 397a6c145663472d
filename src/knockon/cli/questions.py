"""Asking a person at a terminal, until the answer makes sense."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Mapping
from typing import TypeVar

from knockon.cli.options import respell
from knockon.cli.output import tell
from knockon.errors import KnockonError

T = TypeVar("T")


def ask(question: str, read: Callable[[str], T], menu: str = "") -> T:
    """Ask, and ask again for as long as `read` objects to the answer with a KnockonError."""
    tell(f"\n{_wrapped(question)}{menu}")
    while True:
        print("> ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
        if not answer:
            tell("")
            raise KnockonError("The questions were not finished, so nothing was learned.")
        try:
            return read(answer.strip())
        except KnockonError as objection:
            tell(_wrapped(respell(str(objection))))


def choose(question: str, choices: Mapping[str, str]) -> str:
    """Ask for one of `choices`, by its word or its number. The values say what each word means."""
    numbered = {str(number): word for number, word in enumerate(choices, 1)}
    menu = "".join(f"\n  {n}. {word}: {choices[word]}" for n, word in numbered.items())

    def read(answer: str) -> str:
        word = numbered.get(answer, answer.lower())
        if word not in choices:
            raise KnockonError(f"Answer with a number from 1 to {len(choices)}.")
        return word

    return ask(question, read, menu)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, min(shutil.get_terminal_size().columns, 100) - 1)
