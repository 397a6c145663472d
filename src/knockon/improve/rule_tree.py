"""The full model's choices as detailed rules, for when no short list does as well."""

from dataclasses import replace

import numpy as np

from knockon.arrays import Floats
from knockon.improve.models import KEEP, Cases
from knockon.improve.rule_lists import BoxRule
from knockon.learners.trees import grow

MOST_LEAVES = 800


def detailed_rules(cases: Cases, payoff: Floats, visits: Floats) -> list[BoxRule]:
    steps = cases.steps
    scales = steps.scales[: steps.context]
    open_ = np.c_[steps.allowed, np.ones(len(steps), dtype=bool)]
    regret = payoff.max(axis=1, keepdims=True) - payoff
    # The tree should spend its splits near the edges between choices, where regrets are small.
    runner_up = np.average(np.partition(regret, 1, axis=1)[:, 1], weights=visits)
    nearness = np.exp(-regret / (0.3 * runner_up + 1e-300))
    tree = grow(
        steps.codes, scales, nearness[:, nearness.max(axis=0) == 1], visits / visits.sum(),
        leaves=MOST_LEAVES, least_rows=1, least_gain=2e-6, noisy=False,
    )  # fmt: skip
    tiers: list[list[BoxRule]] = []
    for leaf in tree.leaves:
        weights = visits[leaf.rows, None] * open_[leaf.rows]
        worth = (payoff[leaf.rows] * weights).sum(axis=0) / (weights.sum(axis=0) + 1e-300)
        # Where the best action is not always allowed, the next best stands behind it.
        for tier, action in enumerate(np.argsort(-worth, kind="stable")):
            if worth[action] <= 0:
                break
            tiers += [[]] * (tier == len(tiers))
            tiers[tier].append(BoxRule(leaf.box, int(action)))
            if open_[leaf.rows, action].all():
                break
    ordered = [scale.ordered for scale in scales]
    return [rule for tier in tiers for rule in _merged(tier, ordered) if rule.action != KEEP]


def _merged(rules: list[BoxRule], ordered: list[bool]) -> list[BoxRule]:
    """Join disjoint boxes that have one action and differ in one column only."""
    count = len(rules) + 1
    while len(rules) < count:
        count = len(rules)
        for column in sorted({column for rule in rules for column in rule.box}):
            groups: dict[object, list[BoxRule]] = {}
            for rule in rules:
                rest = sorted((c, bins.tobytes()) for c, bins in rule.box.items() if c != column)
                groups.setdefault((rule.action, column in rule.box, *rest), []).append(rule)
            rules = [
                rule
                for group in groups.values()
                for rule in _joined(group, column, ordered[column])
            ]
    return rules


def _joined(group: list[BoxRule], column: int, ordered: bool) -> list[BoxRule]:
    if len(group) == 1:
        return group
    out: list[BoxRule] = []
    for rule in sorted(group, key=lambda rule: int(rule.box[column].argmax())):
        bins = rule.box[column] | (out[-1].box[column] if out else False)
        runs = np.count_nonzero(np.diff(bins[:-1], prepend=False, append=False)) // 2
        if out and (runs <= 1 or not ordered):
            out.pop()
            rule = replace(rule, box=rule.box | {column: bins})
        out.append(rule)
    return [replace(r, box={c: bins for c, bins in r.box.items() if not bins.all()}) for r in out]
