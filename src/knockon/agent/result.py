"""What `learn` and `evaluate` return."""

import textwrap
from dataclasses import dataclass
from html import escape
from itertools import zip_longest

import polars as pl

from knockon.agent.wording import SUPPORT, Wording, plain, span, support
from knockon.critic.evidence import Evidence, Objective, Verdict
from knockon.data.roles import Roles
from knockon.intervals import Interval
from knockon.policies.policy import Policy

_COLUMNS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A policy, what it gains over current practice, and how sure that is."""

    policy: Policy
    current: Interval  # total reward (or cost) per entity from its first row
    gain: Interval  # positive is better, also when minimizing
    verdict: Verdict
    objective: Objective
    evidence: Evidence
    roles: Roles
    rows: pl.DataFrame  # the log's named columns
    learned_from: pl.Series  # for each of `rows`, whether it helped to choose the policy
    seed: int = 0

    def __repr__(self) -> str:
        words = Wording(self)
        badge = f"{self.verdict.upper()}  "
        blocks = [
            _wrap(words.verdict, badge) + _wrap(words.reason, " " * len(badge)),
            _figure_lines(words),
            _wrap(f"{words.objective} {words.judged}", "  "),
            _rule_lines(words),
            [line for label, text in _remarks(words) for line in _wrap(text, f"{label:<8}")],
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def _repr_html_(self) -> str:
        words = Wording(self)
        rules = [(words.rules_title, *SUPPORT), *_rule_rows(words)]
        parts = [
            f"<p><b>{self.verdict.capitalize()}.</b> {_escaped(words.verdict)}</p>",
            f"<p>{_escaped(words.reason)}</p>",
            _table(_figures(words), "left right left"),
            f"<p>{_escaped(words.objective)} {_escaped(words.judged)}</p>",
            _table(rules, "left right right", headed=True),
            *(f"<p><em>{_escaped(note)}</em></p>" for note in words.rules_notes),
            *(f"<p><b>{label}</b> {_escaped(text)}</p>" for label, text in _remarks(words)),
        ]
        # Without these classes, a notebook sets the text between two dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _figures(words: Wording) -> list[tuple[str, str, str]]:
    current, gain = words.result.current, words.result.gain
    rest = span(gain) + (f"; {words.share} of current" if words.share else "")
    if words.standing == "unchanged":
        rest = "(nothing changes)"
    return [
        ("Current practice", current.show(current.estimate), span(current)),
        (words.gain_name, gain.show(gain.estimate), rest),
    ]


def _rule_rows(words: Wording) -> list[tuple[str, str, str]]:
    policy = words.result.policy
    pairs = enumerate(zip_longest(policy.lines(), policy.rules), 1)
    return [(f"{number}. {line}", *support(rule)) for number, (line, rule) in pairs]


def _remarks(words: Wording) -> list[tuple[str, str]]:
    return [
        *(("Check:" if c.passed else "Failed:", f"{c.name}. {c.finding}") for c in words.cautions),
        *(("Note:", note) for note in words.result.evidence.notes),
    ]


def _figure_lines(words: Wording) -> list[str]:
    figures = _figures(words)
    digits = max(len(estimate) for _, estimate, _ in figures)
    return [
        line
        for name, estimate, rest in figures
        for line in _wrap(rest, f"  {name:<16}  {estimate:>{digits}}  ")
    ]


def _rule_lines(words: Wording) -> list[str]:
    if words.standing == "unchanged":
        return []
    rows, rules = _rule_rows(words), words.result.policy.rules
    digits = max(len(figure) for _, *figures in [("", *SUPPORT), *rows] for figure in figures) + 2
    table = [(words.rules_title, *SUPPORT)]
    for (line, covered, tried), rule in zip_longest(rows, rules):
        number, text = line.split(" ", 1)
        lead, room = f"{number:>4} ", _COLUMNS - 2 * digits
        first, *rest = _wrap(text, lead, room)
        if rest and rule.conditions:  # the action is easier to find on a line of its own
            then = f"then {rule.then()}"
            first, *rest = _wrap(text.removesuffix(then), lead, room)
            rest += _wrap(then, " " * len(lead), room)
        table += [(first, covered, tried), *((more, "", "") for more in rest)]
    widest = max(len(text) for text, _, _ in table)
    lines = [f"{text:<{widest}}{a:>{digits}}{b:>{digits}}".rstrip() for text, a, b in table]
    return [*lines, "", *(line for note in words.rules_notes for line in _wrap(note, "  "))]


def _wrap(text: str, lead: str, columns: int = _COLUMNS) -> list[str]:
    """`text` after `lead`, with later lines hanging under the first."""
    return textwrap.wrap(
        plain(text),
        columns,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
    )


def _escaped(text: str) -> str:
    return escape(plain(text))


def _table(rows: list[tuple[str, str, str]], sides: str, *, headed: bool = False) -> str:
    lines = []
    for index, row in enumerate(rows):
        tag = "th" if headed and not index else "td"
        cells = (
            f'<{tag} style="text-align: {side}">{_escaped(text)}</{tag}>'
            for text, side in zip(row, sides.split(), strict=True)
        )
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return f"<table>{''.join(lines)}</table>"
