"""How often the interval holds the saved policy's true gain, and how often harm is done."""

import polars as pl

from benchmarks.runs import header, many_runs, row
from benchmarks.tasks import TASKS

RUNS = 200


def summarise(name, entities, runs):
    shares = (f"{runs[each].mean():.1%}" for each in ("covered", "claimed", "harmed", "kept"))
    sizes = (f"{runs[each].mean():.3g}" if entities else "" for each in ("gain", "half_width"))
    false = (runs["claimed"] & (runs["gain"] <= 0)).mean()
    row(name, f"{entities:,}" if entities else "", len(runs), *sizes, *shares, f"{false:.1%}")


def main():
    header(
        "Task", "Entities", "Logs", "True gain", "Half-width", "Covered", "Claimed", "Harmed",
        "Kept practice", "False claims",
    )  # fmt: skip
    everything = []
    for name, (_, entities) in TASKS.items():
        if entities:
            everything.append(many_runs(name, entities, RUNS))
            summarise(name, entities, everything[-1])
    pooled = pl.concat(everything)
    summarise("all", 0, pooled)
    summarise("all, where the policy changed", 0, pooled.filter(~pl.col("kept")))
    summarise("promo", 10_000, many_runs("promo", 10_000, 40))
