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
        scale = max(self.high - self.low, 1e-6 * abs(self.estimate))
        if self.high == self.low:
            scale = abs(self.estimate)
        decimals = max(0, 1 - math.floor(math.log10(scale))) if scale else 0
        return f"{value:z,.{decimals}f}" if decimals <= 9 else f"{value:z.3g}"

    def __str__(self) -> str:
        estimate, low, high = map(self.show, (self.estimate, self.low, self.high))
        return f"{estimate} (95% interval {low} to {high})"
