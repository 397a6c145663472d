"""The grammar of typed rules. It knows words and signs, and nothing of any log.

rule       = [number "."] ("if" condition {"and" condition} "then" | "always" | "otherwise") name
condition  = test ["or is missing"], in brackets or not
test       = name sign name [sign name] | name "is" ["not"] ("missing" | list)
           | name ("=" | "!=") list | name ["not"] "in" "(" list ")"
list       = name {("," | "or") name}
name       = quoted text, or words that are not keywords
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NoReturn

from knockon.errors import KnockonError
from knockon.policies.rules import KEEP, KEYWORDS, Test

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\r\n]*) | (?P<end>\r\n|[;\r\n])
    | (?P<quoted>"(?:[^"]|"")*" | '(?:[^'\n]|'')*' | \u201c[^\u201d\n]*\u201d)
    | (?P<sign>[<>=!]=|<>|[<>=≤≥≠(),])
    | (?P<word>[^\s;<>=!≤≥≠(),"'\u201c] (?:[^\s;<>=!≤≥≠(),"]|!(?!=))*)
    | (?P<stray>[^\s])""",
    re.VERBOSE,
)
_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "==": "="}
_COMPARISONS: dict[str, Test] = {"<": "<", "<=": "<=", ">": ">", ">=": ">="}
MIRRORED: dict[Test, Test] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True)
class Clause:
    """A condition as it was typed."""

    subject: str
    test: Test
    objects: tuple[str, ...] = ()
    or_missing: bool = False


@dataclass(frozen=True)
class Sentence:
    """A rule as it was typed. A conclusion of None means keep current practice."""

    line: int
    clauses: tuple[Clause, ...]
    conclusion: str | None


@dataclass(frozen=True)
class _Token:
    text: str
    key: str | None = None  # for a keyword or a sign, its one spelling
    quoted: bool = False


def mistake(line: int, problem: str) -> KnockonError:
    """The error for a `problem` in typed rules."""
    return KnockonError(f"Line {line} of the rules: {problem}")


def sentences(text: str) -> list[Sentence]:
    """Split `text` into rules, and each rule into its parts."""
    found = [_Reader(line, tokens).sentence() for line, tokens in _token_lists(text) if tokens]
    if not found:
        raise KnockonError('There are no rules. Write, say, "if age > 30 then call".')
    return found


def _token_lists(text: str) -> Iterator[tuple[int, list[_Token]]]:
    line, tokens = 1, list[_Token]()
    for found in _TOKEN.finditer(text.removeprefix("\ufeff")):
        kind, word = found.lastgroup, found[0]
        if kind == "end":
            yield line, tokens
            line, tokens = line + (word != ";"), []
        elif kind == "quoted":
            tokens.append(_Token(word[1:-1].replace(word[0] * 2, word[0]), quoted=True))
            line += word.count("\n")
        elif kind == "sign":
            tokens.append(_Token(word, _SIGNS.get(word, word)))
        elif kind == "word":
            tokens.append(_Token(word, word.lower() if word.lower() in KEYWORDS else None))
        elif kind == "stray":
            raise mistake(line, f"unexpected {word}" if word == "!" else "a quote is not closed.")
    yield line, tokens


class _Reader:
    """Reads one rule's tokens from the left."""

    def __init__(self, line: int, tokens: list[_Token]) -> None:
        self.line, self.tokens = line, tokens

    def sentence(self) -> Sentence:
        self._skip_numbering()
        clauses = []
        self._take("always", "otherwise", "else")
        if self._take("if"):
            clauses = self._condition()
            while self._take("and"):
                clauses += self._condition()
            if self._peek(1) == "then":
                self._take(",")
            if not self._take("then"):
                self._fail('"and" or "then"')
        quoted = any(token.quoted for token in self.tokens)
        action = self._name("an action")
        if self.tokens:
            self._fail('the end of the rule (a rule with conditions begins with "if")')
        keep = action.lower() == KEEP and not quoted
        return Sentence(self.line, tuple(clauses), None if keep else action)

    def _skip_numbering(self) -> None:
        if len(self.tokens) > 1 and re.fullmatch(r"\d+[.:]?|[-*•]", self.tokens[0].text):
            if self._peek(1) == ")":
                del self.tokens[:2]
            elif self._peek(1) or not self.tokens[0].text.isdigit():
                del self.tokens[0]

    def _condition(self) -> list[Clause]:
        bracketed = self._take("(")
        clauses = self._test()
        if self._at_or_missing():
            del self.tokens[: 3 if self._peek(1) == "is" else 2]
            clauses = [replace(clause, or_missing=True) for clause in clauses]
        if self._peek() == "or":
            self._refuse_or()
        if bracketed and not self._take(")"):
            self._fail('")"')
        return clauses

    def _test(self) -> list[Clause]:
        subject = self._name("a column")
        if sign := self._take(*_COMPARISONS):
            test, other = _COMPARISONS[sign], self._name("a number or a date")
            if second := self._take(*_COMPARISONS):
                bound = self._name("a number or a date")
                lower = Clause(other, MIRRORED[test], (subject,))
                return [lower, Clause(other, _COMPARISONS[second], (bound,))]
            return [Clause(subject, test, (other,))]
        verb = self._take("is", "=", "!=")
        negated = verb == "!=" or bool(self._take("not"))
        if verb and self._take("missing"):
            return [Clause(subject, "present" if negated else "missing")]
        if not (self._take("in") or verb):
            self._fail(f'a test such as "is", "<=" or "in" after {subject}')
        return [Clause(subject, "not in" if negated else "in", self._list())]

    def _list(self) -> tuple[str, ...]:
        bracketed = self._take("(")
        if bracketed and self._take(")"):
            return ()
        names = [self._name("a value")]
        while not self._at_or_missing() and self._peek(1) != "then" and self._separator():
            names.append(self._name("a value"))
            if self._peek() in (*_COMPARISONS, "is", "=", "!=", "in", "not"):
                self._refuse_or()
        if bracketed and not self._take(")"):
            self._fail('")"')
        return tuple(names)

    def _separator(self) -> bool:
        comma = self._take(",")
        return not self._at_or_missing() and bool(self._take("or") or comma)

    def _at_or_missing(self) -> bool:
        after = self._peek(2) if self._peek(1) == "is" else self._peek(1)
        return (self._peek(), after) == ("or", "missing")

    def _name(self, what: str) -> str:
        words = []
        while self.tokens and self.tokens[0].key is None:
            words.append(self.tokens.pop(0).text)
        if not words:
            self._fail(what)
        return " ".join(words)

    def _peek(self, ahead: int = 0) -> str | None:
        return self.tokens[ahead].key if ahead < len(self.tokens) else None

    def _take(self, *keys: str) -> str | None:
        return self.tokens.pop(0).key if self._peek() in keys else None

    def _refuse_or(self) -> NoReturn:
        raise mistake(self.line, '"or" joins values, not conditions. Write a rule for each.')

    def _fail(self, expected: str) -> NoReturn:
        if not self.tokens:
            raise mistake(self.line, f"expected {expected}, but the rule ends.")
        word = self.tokens[0].text
        problem = f'expected {expected}, but found "{word}".'
        if word == ",":
            problem += " Write numbers like 1234.5, without commas."
        elif self._peek():
            problem += " If that is part of a name, put the name in quotes."
        raise mistake(self.line, problem)
