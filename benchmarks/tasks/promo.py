"""Simulated retention, in which the best action this month is bad over the year.

A discount lifts this month's profit but builds a habit that suppresses full-price purchases and
raises churn. A call costs money now and raises engagement later. Region and age have no effect.
Practice earns about 70.4 per customer and the best policy 117.3.
"""

import numpy as np
import polars as pl
from scipy.special import expit, softmax

from benchmarks.tasks.system import System

EMAIL, DISCOUNT, CALL = 1, 2, 3
MARGIN = np.array([15.0, 30.0, 60.0])
LIFT = np.array([0.0, 0.4, 1.8, 0.3])
COST = np.array([0.0, 0.2, 0.0, 9.0])


class Promo(System):
    actions = ("nothing", "email", "discount", "call")
    context = ("month", "engagement", "habit", "age", "segment", "region")
    periods, ends, truth_entities = 12, "finished", 20_000

    def start(self, size, rng):
        return {
            "month": np.zeros(size, int),
            "engagement": rng.beta(3, 3, size),
            "habit": rng.beta(1, 6, size),
            "age": rng.integers(18, 80, size),
            "segment": rng.choice(3, size, p=[0.5, 0.3, 0.2]),
            "region": rng.integers(4, size=size),
        }

    def observe(self, state):
        return (
            super()
            .observe(state)
            .with_columns(
                segment=pl.Series(["basic", "plus", "premium"]).gather(state["segment"]),
                region=pl.Series(["north", "south", "east", "west"]).gather(state["region"]),
            )
        )

    def practice(self, state):
        scores = [
            np.full(len(state["age"]), 0.8),
            0.3 + 0.6 * (state["region"] == 0),
            -0.2 - 3 * (state["engagement"] - 0.5),
            -1.0 + 0.6 * state["segment"],
        ]
        return 0.92 * softmax(np.column_stack(scores), axis=1) + 0.02

    def step(self, state, action, rng):
        engagement, habit, deal = state["engagement"], state["habit"], action == DISCOUNT
        buy = expit(-0.5 + 3 * (engagement - 0.5) + LIFT[action] - habit * np.where(deal, 3, 3.5))
        margin = MARGIN[state["segment"]] * np.where(deal, 0.8, 1.0)
        churn = expit(-3.6 - 3 * (engagement - 0.5) + 2.5 * habit)
        boost = 0.25 * (1 - engagement) * (action == CALL) - 0.04 * (action == EMAIL)
        noise = 0.05 * rng.standard_normal(len(action))
        following = state | {
            "month": state["month"] + 1,
            "engagement": np.clip(0.9 * engagement + 0.04 + boost + noise, 0, 1),
            "habit": 0.9 * habit + 0.35 * (1 - habit) * deal,
        }
        bought = rng.random(len(action)) < buy
        return buy * margin - COST[action], bought * margin - COST[action], churn, following
