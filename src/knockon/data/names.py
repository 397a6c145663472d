"""Matching what the user typed to what a table calls things."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase


def tidy(text: str) -> str:
    """Without stray spaces, and with accents in one form."""
    return " ".join(unicodedata.normalize("NFC", text).strip("\ufeff\u200b").split())


def fold(text: str) -> str:
    """The form in which two spellings of one name are equal: "Email." and "email"."""
    return re.sub(r"(?<=[^\W\d])\.$", "", unicodedata.normalize("NFKC", tidy(text)).casefold())


def is_glob(name: str) -> bool:
    return any(sign in name for sign in "*?[")


def matches(name: str, pattern: str) -> bool:
    name, pattern = fold(name), fold(pattern)
    return name == pattern or (is_glob(pattern) and fnmatchcase(name, pattern))


def listing(values: Iterable[object], most: int = 12) -> str:
    """Values in quotes, for a message."""
    quoted = [f'"{value}"' for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: str, names: Sequence[str], plural: str) -> str:
    """A sentence that offers the nearest of `names`, or lists them if none is near."""
    from difflib import get_close_matches

    folded = {fold(other): other for other in names}
    if near := get_close_matches(fold(name), folded, n=1):
        return f'Did you mean "{folded[near[0]]}"?'
    return f"The {plural} are {listing(names)}."
