"""The true value of the learned policy, as a mean over logs."""

from benchmarks.runs import header, many_runs, practice, row

CASES = [
    *[("promo", size, rules) for rules in (None, 8) for size in (2000, 20_000)],
    ("icu", 2000, None),
    ("icu", 20_000, None),
    ("icu-features", 20_000, None),
]


def main():
    header("Task", "Entities", "`max_rules`", "Logs", "Practice", "Learned", "Worst")
    for name, entities, rules in CASES:
        count = 20 if entities <= 2000 else 5
        values = many_runs(name, entities, count, rules)["value"]
        figures = (f"{each:.4g}" for each in (practice(name), values.mean(), values.min()))
        row(name, f"{entities:,}", rules or "", count, *figures)
