"""Where the evidence runs out: regions to name in a report, and values that rule an action out."""

from dataclasses import replace

import numpy as np

from knockon.arrays import Flags
from knockon.improve.models import KEEP, Cases
from knockon.improve.rule_lists import BoxFinder, BoxRule
from knockon.learners.trees import Box, inside

MOST_REGIONS = 6


def thin_regions(cases: Cases) -> list[BoxRule]:
    """For each action, the largest simple region where it was allowed but too seldom tried."""
    cases = cases.thinned(10_000)
    steps = cases.steps
    finder = BoxFinder(steps.codes, steps.scales[: steps.context], 0.002 * len(cases))
    masks = {a: ~cases.tried[:, a] & ~cases.sparse for a in range(steps.arms)} | {
        KEEP: cases.sparse
    }
    regions = []
    for action, thin in masks.items():
        counted = steps.allowed[:, action] | (action == KEEP)
        worth, box = finder.best(np.where(thin, 1.0, -2.0) * counted, {}, columns=2)
        if worth > 0.003 * len(cases):
            regions.append((worth, BoxRule(box, action)))
    return [region for _, region in sorted(regions, key=lambda each: -each[0])[:MOST_REGIONS]]


def fenced(rules: list[BoxRule], cases: Cases) -> list[BoxRule]:
    """Spell out the values at which practice never takes a rule's action, such as "unavailable".

    The search avoids them in the rows that it sees; this makes sure of it in rows that it has not.
    """
    fences = {action: _fence(cases, action) for action in {rule.action for rule in rules} - {KEEP}}
    out: list[BoxRule] = []
    for rule in rules:
        box = dict(rule.box)
        for column, bins in fences.get(rule.action, {}).items():
            if not any(_catches(earlier, column, ~bins) for earlier in out):
                box[column] = box.get(column, True) & bins
        if not fences.get(rule.action) or inside(box, cases.steps.codes).any():
            out.append(replace(rule, box=box))
    return out


def _catches(rule: BoxRule, column: int, bins: Flags) -> bool:
    keeps = rule.action == KEEP and list(rule.box) == [column]
    return keeps and bool(rule.box[column][:-1][bins[:-1]].all())


def _fence(cases: Cases, action: int) -> Box:
    steps, box = cases.steps, {}
    open_, taken = steps.allowed[:, action], steps.action == action
    for column, scale in enumerate(steps.scales[: steps.context]):
        if scale.size <= (3 if scale.ordered else 14):
            rows = np.bincount(steps.codes[open_, column], minlength=scale.size)
            tries = np.bincount(steps.codes[taken, column], minlength=scale.size)
            never = (tries == 0) & (rows * taken.sum() / open_.sum() >= 8)
            if never.any():
                box[column] = ~never
    return box
