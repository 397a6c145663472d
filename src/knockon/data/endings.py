"""Which histories ended, and which we merely stopped watching."""

from statistics import NormalDist

import numpy as np

from knockon.arrays import Flags, Ints
from knockon.data.columns import Value
from knockon.data.names import fold
from knockon.errors import KnockonError

KEYWORDS = ("finished", "cut-off", "dropout")
CHOICES = (
    'Set `ends` to "finished" if every history ran to its end; to "cut-off" if none did, and you '
    'just stopped watching; to "dropout" if those that stop before the log\'s last period ended '
    "(a customer left) and the rest go on; or to a 0/1 column with 1 in the row after which a "
    "history ended."
)
_FALSE_ALARMS = 0.001


def keyword(ends: str) -> str | None:
    """The keyword that `ends` spells, if any."""
    letters = "".join(filter(str.isalpha, fold(str(ends))))
    return next((word for word in KEYWORDS if word.replace("-", "") == letters), None)


def ended_by_keyword(ends: str, last: Flags, period: Ints) -> Flags:
    """Which rows end their entity, given which are the `last` of a history."""
    if ends == "dropout":
        return last & (period < int(period.max()))
    return last if ends == "finished" else np.zeros_like(last)


def check_cut_off(
    last: Flags, period: Ints, step: Ints, action: Ints, actions: tuple[Value, ...]
) -> None:
    """Stop if histories break off after some action more often than chance allows.

    This is a log-rank test of each action against the rest. Rows are compared only with those of
    the same period and the same age, so practice may drift with either.
    """
    early = period < period.max()
    if not last[early].any():
        return
    stops, action = last[early], action[early]
    _, group = np.unique(period[early] * (step.max() + 1.0) + step[early], return_inverse=True)
    size, stopped = np.bincount(group), np.bincount(group, stops)
    spread = stopped * (size - stopped) / np.maximum(size - 1, 1)
    findings = []
    for index in range(len(actions)):
        taken = action == index
        share = np.bincount(group[taken], minlength=len(size)) / size
        seen, expected = int(stops[taken].sum()), float(stopped @ share)
        excess = abs(seen - expected)
        # The second term, from Bernstein's inequality, allows for the skew of rare actions.
        variance = spread @ (share * (1 - share)) + excess / 3
        findings.append((excess / np.sqrt(variance + 1e-9), seen > expected, index, seen, expected))
    tails = 2 * (len(actions) if len(actions) > 2 else 1)
    strong = [each for each in findings if each[0] > -NormalDist().inv_cdf(_FALSE_ALARMS / tails)]
    if strong:
        _, _, index, seen, expected = max(strong, key=lambda each: (each[1], each[0]))
        raise KnockonError(
            f'`ends` is "cut-off", but stopping early depends on the action: {seen:,} histories '
            f'stop right after "{actions[index]}", where chance would give {expected:,.0f}. If '
            'those that stop early really ended, set `ends` to "dropout". Otherwise give a 0/1 '
            "column that marks the true endings."
        )
