"""Chart axes: a range of values, round ticks along it, and short labels for them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

_UNITS = {0: "", 3: "k", 6: "M", 9: "B", 12: "T"}


@dataclass(frozen=True)
class Axis:
    """The values from `low` to `high`, with a tick at every multiple of `step`."""

    low: float
    high: float
    step: float

    @classmethod
    def through_zero(
        cls, values: Iterable[float], *, margin: float = 0.0, whole: bool = False
    ) -> "Axis":
        """Span zero and `values`, with a `margin` at each end; `whole` ticks only at integers."""
        ends = [0.0, *values]
        low, high = min(ends), max(ends)
        if low == high:
            low, high = -1.0, 1.0
        rough = (high - low) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        spare = margin * (high - low)
        return cls(low - spare, high + spare, max(step, 1) if whole else step)

    def at(self, value: float) -> float:
        """How far along the axis `value` lies, in percent."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def ticks(self) -> list[tuple[float, str]]:
        """Each tick's position and label."""
        first = math.ceil(self.low / self.step - 1e-9)
        last = math.floor(self.high / self.step + 1e-9)
        values = [multiple * self.step for multiple in range(first, last + 1)]
        return [(self.at(value), self._label(value)) for value in values]

    def _label(self, value: float) -> str:
        if value == 0:
            return "0"
        size = max(-self.low, self.high)
        if not 1e-3 <= size < 1e15:
            return f"{value:.1e}".replace(".0e", "e").replace("e-0", "e-").replace("e+", "e")
        power = max(0, math.floor(math.log10(size)) // 3 * 3)
        return f"{value / 10**power:g}{_UNITS[power]}"
