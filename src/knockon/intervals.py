"""An estimate with its 95% interval."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Interval:
    """An estimate, and the ends of its 95% interval."""

    estimate: float
    low: float
    high: float

    def __neg__(self) -> "Interval":
        return Interval(-self.estimate, -self.high, -self.low)

    def show(self, value: float) -> str:
        """Write `value` with as many decimals as this interval's width can justify."""
        scale = (self.high - self.low) or abs(self.estimate)
        decimals = max(0, 1 - math.floor(math.log10(scale))) if scale else 0
        return f"{value:z,.{min(decimals, 12)}f}"

    def __str__(self) -> str:
        estimate, low, high = map(self.show, (self.estimate, self.low, self.high))
        return f"{estimate} (95% interval {low} to {high})"
