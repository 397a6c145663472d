"""ICU-Sepsis (Choudhary, Gupta and Thomas, 2024): logs simulated from its model of intensive care.

The model comes from the `icu-sepsis` package. A value is a probability of survival: 0.782 under the
clinicians' policy and 0.875 under the best. The model never punishes an unseen action.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.tasks.system import draw

STATES, ACTIONS, SURVIVAL = 713, 25, 714
FEATURES = [f"x{i}" for i in range(47)]


@cache
def model():
    root = Path(find_spec("icu_sepsis").submodule_search_locations[0])
    with np.load(root / "envs" / "assets" / "dynamics.npz") as stored:
        names = ("tx_mat", "d_0", "expert_policy", "state_cluster_centers")
        return [stored[name][:STATES] for name in names]


class Icu:
    minimize = False

    def __init__(self, features=False):
        self.features = features
        self.options = {
            "action": "action",
            "reward": "survived",
            "context": FEATURES if features else ["state"],
            "categorical": [] if features else ["state"],
            "id": "entity",
            "time": "period",
            "ends": "finished",
            "propensity": "propensity",
        }

    def observe(self, state):
        if self.features:
            return pl.DataFrame(model()[3][state], schema=FEATURES, orient="row")
        return pl.DataFrame({"state": state})

    def log(self, entities, seed=0):
        (moves, start, clinicians, _), rng = model(), np.random.default_rng(seed)
        entity, tables = np.arange(entities), []
        state = rng.choice(STATES, entities, p=start / start.sum())
        while len(entity):
            action = draw(clinicians[state], rng.random(len(state)))
            after = draw(moves[state, action], rng.random(len(state)))
            tables.append(
                self.observe(state).with_columns(
                    entity=entity,
                    period=len(tables),
                    action=action,
                    propensity=clinicians[state, action],
                    survived=(after == SURVIVAL) * 1.0,
                )
            )
            entity, state = entity[after < STATES], after[after < STATES]
        return pl.concat(tables)

    def value(self, policy=None):
        moves, start, chances, _ = model()
        if policy is not None:
            advice = policy.decide(self.observe(np.arange(STATES))).fill_null(-1).to_numpy()
            chances = np.where(advice[:, None] < 0, chances, np.eye(ACTIONS)[advice])
        step = np.einsum("sa,sat->st", chances, moves)
        return float(start @ np.linalg.solve(np.eye(STATES) - step[:, :STATES], step[:, SURVIVAL]))
