"""Search for the ordered list of rules with the greatest total payoff.

Each rule is a box. Given all the others, a rule's worth is the sum, over the rows that reach it and
lie inside, of its action's payoff less what they would get further down. So one rule at a time can
be made the best possible, column by column, until nothing improves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from knockon.arrays import Flags, Floats, Ints
from knockon.data.encoding import Scale
from knockon.improve.models import KEEP, Cases
from knockon.kernels import kernel
from knockon.learners.trees import Box, inside, layout

MOST_COLUMNS = 4  # in one rule
TEST_PRICE = 0.001  # the share of the whole gain that a test must earn
MOST_ACTIONS = 6  # tried for each new rule


@dataclass(frozen=True, eq=False)
class BoxRule:
    box: Box
    action: int

    def covers(self, codes: Ints, allowed: Flags) -> Flags:
        held = inside(self.box, codes)
        return held if self.action == KEEP else held & allowed[:, self.action]


def choices(rules: Sequence[BoxRule], cases: Cases) -> Ints:
    codes, choice = np.asfortranarray(cases.steps.codes), np.full(len(cases), KEEP)
    for rule in reversed(rules):
        choice[rule.covers(codes, cases.steps.allowed)] = rule.action
    return choice


class BoxFinder:
    """Finds the box with the greatest sum of benefits, less a price for each test."""

    def __init__(self, codes: Ints, scales: Sequence[Scale], price: float) -> None:
        self.codes = np.ascontiguousarray(codes[:, : len(scales)])
        self._sizes, self._ordered = layout(scales)
        # The price of a cut below each bin. Rounder numbers come a little cheaper.
        self._prices = np.full((len(scales), self._sizes.max(initial=1)), price)
        for row, scale in zip(self._prices, scales, strict=True):
            digits = [
                len(f"{abs(edge):.12e}".split("e")[0].rstrip("0")) - 2 for edge in scale.edges
            ]
            if scale.column.kind in ("number", "integer"):
                row[1 : len(digits) + 1] *= 1 + 0.25 * np.clip(digits, 0, 4)

    def best(self, benefit: Floats, start: Box, columns: int = MOST_COLUMNS) -> tuple[float, Box]:
        masks = np.ones(self._prices.shape, dtype=bool)
        for column, bins in start.items():
            masks[column, : len(bins)] = bins
        rows = np.flatnonzero(benefit)
        arguments = (self._sizes, self._ordered, self._prices, columns, masks)
        worth = _climb(self.codes, rows, benefit, *arguments)
        if worth <= 0 and not start:
            # No one test may pay when the good rows sit in a corner: approach it by degrees.
            for pity in (0.05, 0.3, 1.0):
                worth = _climb(
                    self.codes, rows, np.where(benefit < 0, pity, 1) * benefit, *arguments
                )
        box = {c: masks[c, :size] for c, size in enumerate(self._sizes) if not masks[c].all()}
        return worth, box


class ListSearch:
    def __init__(self, cases: Cases, payoff: Floats) -> None:
        """`payoff` is rows by choices, weighted by how often each row's like will be met."""
        steps = cases.steps
        self._payoff, self._allowed = np.asfortranarray(payoff), np.asfortranarray(steps.allowed)
        self.attainable = float(payoff.max(axis=1).sum())
        self._price = TEST_PRICE * self.attainable
        self._finder = BoxFinder(steps.codes, steps.scales[: steps.context], self._price)
        self._codes = np.asfortranarray(self._finder.codes)

    def total(self, rules: list[BoxRule]) -> float:
        return float(self._chains(rules)[1][0].sum())

    def lengthen(self, most: int) -> Iterator[list[BoxRule]]:
        """Yield ever better lists, a rule longer each time."""
        rules: list[BoxRule] = []
        for _ in range(2 * most):
            reached, below = self._chains(rules)
            options = []
            for place in sorted({0, len(rules) // 2, max(len(rules) - 1, 0), len(rules)}):
                benefits = self._benefits(reached[place], below[place])
                for action in np.argsort(-np.maximum(benefits, 0).sum(axis=1))[:MOST_ACTIONS]:
                    worth, box = self._finder.best(benefits[action], {})
                    options.append((worth, place, self._rule(box, int(action))))
            options.sort(key=lambda option: -option[0])
            longer = [
                self.polish([*rules[:place], rule, *rules[place:]])
                for worth, place, rule in options[:2]
                if worth > 0
            ]
            if not longer:
                return
            rules = max(longer, key=self.total)
            yield rules
            if len(rules) >= most:
                return

    def polish(self, rules: list[BoxRule]) -> list[BoxRule]:
        """Make each rule the best given the others, and drop those that do not pay."""
        for _ in range(3):
            before, below = self.total(rules), self._chains(rules)[1]
            reached, kept = np.ones(len(self._payoff), dtype=bool), []
            for rule, rest in zip(rules, below[1:], strict=True):
                benefits = self._benefits(reached, rest)
                action = int(np.argmax(benefits @ inside(rule.box, self._codes)))
                worth, box = self._finder.best(benefits[action], rule.box)
                if worth > 0:
                    kept.append(self._rule(box, action))
                    reached = reached & ~kept[-1].covers(self._codes, self._allowed)
            rules = kept
            if self.total(rules) - before < self._price / 2:
                break
        return rules

    def _rule(self, box: Box, action: int) -> BoxRule:
        return BoxRule(box, KEEP if action == self._allowed.shape[1] else action)

    def _benefits(self, reached: Flags, below: Floats) -> Floats:
        benefits = (self._payoff.T - below) * reached
        benefits[:-1] *= self._allowed.T
        return np.asarray(benefits)

    def _chains(self, rules: list[BoxRule]) -> tuple[list[Flags], list[Floats]]:
        """For each place in the list, the rows that reach it and the payoff from there down."""
        covers = [rule.covers(self._codes, self._allowed) for rule in rules]
        reached: list[Flags] = [np.ones(len(self._payoff), dtype=bool)]
        below: list[Floats] = [np.zeros(len(self._payoff))]
        for cover in covers:
            reached.append(reached[-1] & ~cover)
        for rule, cover in zip(rules[::-1], covers[::-1], strict=True):
            below.insert(0, np.where(cover, self._payoff[:, rule.action], below[0]))
        return reached, below


@kernel
def _climb(
    codes: Ints,
    rows: Ints,
    benefit: Floats,
    sizes: Ints,
    ordered: Flags,
    prices: Floats,
    most: int,
    masks: Flags,
) -> float:
    """Replace one test at a time, whichever gains most. Fills `masks`; returns the worth."""
    columns = len(sizes)
    sums, trial = np.zeros(masks.shape), np.ones(masks.shape, np.bool_)
    tested, paid = np.empty(columns, np.int64), np.zeros(columns)
    for column in range(columns):
        paid[column] = _price(masks[column], sizes[column], ordered[column], prices[column])
    worth = 0.0
    for _ in range(4 * most):
        count = 0
        for column in range(columns):
            if paid[column] > 0:
                tested[count] = column
                count += 1
        sums[:] = 0.0
        total = 0.0
        for row in rows:
            failures, failed = 0, 0
            for place in range(count):
                if not masks[tested[place], codes[row, tested[place]]]:
                    failures, failed = failures + 1, tested[place]
            if failures == 0:
                total += benefit[row]
                for column in range(columns):
                    sums[column, codes[row, column]] += benefit[row]
            elif failures == 1:
                sums[failed, codes[row, failed]] += benefit[row]
        worth = total - paid.sum()
        best, best_column, best_price = 1e-9 * abs(total), -1, 0.0
        for column in range(columns):
            if paid[column] == 0 and count == most:
                continue
            size, mask = sizes[column], trial[column]
            _best_test(sums[column], size, ordered[column], prices[column], mask)
            price, within, whole = _price(mask, size, ordered[column], prices[column]), 0.0, 0.0
            for code in range(size):
                within += sums[column, code] * mask[code]
                whole += sums[column, code]
            if whole >= within - price:
                mask[:], price, within = True, 0.0, whole
            gain = within - price - total + paid[column]
            if gain > best:
                best, best_column, best_price = gain, column, price
        if best_column < 0:
            break
        for code in range(sizes[best_column]):
            masks[best_column, code] = trial[best_column, code]
        paid[best_column], worth = best_price, worth + best
    return worth


@kernel
def _best_test(sums: Floats, size: int, ordered: bool, prices: Floats, mask: Flags) -> None:
    """For a category, the levels that pay; for a number, the run of bins that pays most."""
    for code in range(size):
        mask[code] = sums[code] > 0
    if not ordered:
        return
    best, low, high = 0.0, 0, 0
    running, lowest, start = 0.0, 0.0, 0
    for code in range(size - 1):
        if code and running + prices[code] < lowest:
            lowest, start = running + prices[code], code
        running += sums[code]
        worth = running - lowest - (prices[code + 1] if code < size - 2 else 0.0)
        if worth > best:
            best, low, high = worth, start, code + 1
    for code in range(size - 1):
        mask[code] = low <= code < high


@kernel
def _price(mask: Flags, size: int, ordered: bool, prices: Floats) -> float:
    held, cuts = 0, 0.0
    for code in range(size):
        held += mask[code]
        if ordered and 0 < code < size - 1 and mask[code] != mask[code - 1]:
            cuts += prices[code]
    return 0.0 if held == size else max(cuts, prices[0], 1e-300)
