"""Four public logs, found through KNOCKON_DATA."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import knockon as ko
from benchmarks.runs import header, row

HILLSTROM = {
    "action": "action",
    "reward": "visit",
    "context": ["recency", "history", "mens", "womens", "newbie", "channel"],
    "propensity": "uniform",
}
TRIAL = {
    "action": "action",
    "id": "user",
    "ends": "cut-off",
    "discount": 0.9,
    "propensity": "propensity",
}
DRINK_LESS = TRIAL | {
    "reward": "opened_1h",
    "time": "day",
    "context": ["day", "*_band", "opened_last_night", "opened_today"],
}
HEART_STEPS = TRIAL | {
    "reward": "steps_after",
    "time": "decision",
    "context": ["day", "slot", "available", "steps_before"],
}
BUS = {
    "action": "action",
    "reward": "cost",
    "context": ["mileage"],
    "id": "bus",
    "time": "month",
    "ends": "cut-off",
    "discount": 0.9999,
    "minimize": True,
}
# Rust's (1987) estimates for group 4, on 90 bins of 5,000 miles.
REPLACEMENT, UPKEEP, MOVES = 10.075, 0.002293 * np.arange(90), (0.3919, 0.5953, 0.0128)


def bus_log(folder):
    upkeep = UPKEEP[1] * (pl.col("mileage") // 5000)
    cost = pl.when(pl.col("action") == "replace").then(REPLACEMENT).otherwise(upkeep)
    return pl.read_csv(folder / "bus_engines.csv").with_columns(cost=cost)


def bus_cost(policy=None):
    """The discounted cost of a new bus in Rust's model. Practice is the model's logit choice."""
    bins, discount = np.arange(90), BUS["discount"]
    keep = sum(p * np.eye(90)[np.minimum(bins + k, 89)] for k, p in enumerate(MOVES))
    replace = np.full(90, 0.01)

    def values(costs):
        moves = (1 - replace[:, None]) * keep + replace[:, None] * keep[0]
        return np.linalg.solve(
            np.eye(90) - discount * moves, costs + (1 - replace) * UPKEEP + replace * REPLACEMENT
        )

    for _ in range(30):
        ahead = (
            discount * keep @ values(replace * np.log(replace) + (1 - replace) * np.log1p(-replace))
        )
        replace = 1 / (1 + np.exp(REPLACEMENT + ahead[0] - UPKEEP - ahead))
    if policy is not None:
        advice = policy.decide(pl.DataFrame({"mileage": bins * 5000 + 2500})).to_numpy()
        replace = np.select([advice == "keep", advice == "replace"], [0, 1], replace)
    return values(0)[0]


def unavailable_advice(policy, log):
    return int(policy.decide(log.filter(pl.col("available") == 0)).is_in(["walk", "stand"]).sum())


def main():
    if "KNOCKON_DATA" not in os.environ:
        print("Skipped: set KNOCKON_DATA to the folder that holds logs/.")
        return
    folder = Path(os.environ["KNOCKON_DATA"], "logs")
    emails, steps = folder / "hillstrom_email.csv.gz", pl.read_csv(folder / "heartsteps.csv")
    header("Log", "Gain at seed 0", "Verdicts, seeds 0 to 9", "Also")

    def report(name, table, options, also=lambda policies: ""):
        results = [ko.learn(table, **options, seed=seed) for seed in range(10)]
        verdicts = Counter(result.verdict for result in results).most_common()
        counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts)
        row(name, results[0].gain, counts, also([result.policy for result in results]))

    always = ko.evaluate("always mens_email", emails, **HILLSTROM)
    visits = always.current.estimate + always.gain.estimate
    report(
        "Hillstrom", emails, HILLSTROM, lambda _: f'"always mens_email" is valued at {visits:.2%}'
    )
    report("Drink Less", folder / "drinkless.csv", DRINK_LESS)
    report(
        "HeartSteps", steps, HEART_STEPS,
        lambda all_: f"{sum(unavailable_advice(p, steps) for p in all_)} messages when unavailable",
    )  # fmt: skip

    def costs(policies):
        each = [bus_cost(policy) for policy in policies]
        span = f"{min(each):,.0f} to {max(each):,.0f}"
        return f"costs {span} in Rust's model, where practice costs {bus_cost():,.0f}"

    report("Bus engines", bus_log(folder), BUS, costs)
