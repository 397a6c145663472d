"""Which histories ended, and which we merely stopped watching."""

from statistics import NormalDist

import numpy as np

from knockon.arrays import Flags, Floats, Ints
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

    These are log-rank tests of each action: of whether it was the latest, and of its share of the
    history so far, since an action may drive people away slowly. Rows are compared only with
    those of the same period and the same age, so practice may drift with either.
    """
    early = period < period.max()
    stops = last[early]
    if not stops.any():
        return
    _, group = np.unique(period[early] * (step.max() + 1.0) + step[early], return_inverse=True)
    rows = np.arange(len(last))
    first = np.maximum.accumulate(np.where(np.roll(last, 1), rows, 0))
    findings = []
    for index, name in enumerate(actions):
        taken = action == index
        count = np.cumsum(taken)
        share = (count - (count - taken)[first]) / (rows - first + 1)
        findings.append((_log_rank(taken[early] * 1.0, stops, group), f'right after "{name}"'))
        findings.append((_log_rank(share[early], stops, group), f'after much use of "{name}"'))
    tails = 2 * len(findings) if len(actions) > 2 else len(findings)  # two actions mirror
    if max(abs(score) for score, _ in findings) > -NormalDist().inv_cdf(_FALSE_ALARMS / tails):
        raise KnockonError(
            '`ends` is "cut-off", but stopping early depends on the action: histories stop '
            f"{max(findings)[1]} more often than chance allows. If those that stop early really "
            'ended, set `ends` to "dropout". Otherwise give a 0/1 column that marks the true '
            "endings."
        )


def _log_rank(exposure: Floats, stops: Flags, group: Ints) -> float:
    """In standard errors, how much more exposed the rows that stop are than their groups."""
    size, stopped = np.bincount(group), np.bincount(group, stops)
    centred = exposure - (np.bincount(group, exposure) / size)[group]
    weight = stopped * (size - stopped) / (size * np.maximum(size - 1, 1))
    excess, variance = centred[stops].sum(), weight @ np.bincount(group, centred**2)
    # The second term, from Bernstein's inequality, allows for the skew of rare actions.
    return float(excess / np.sqrt(variance + abs(excess) / 3 + 1e-9))
