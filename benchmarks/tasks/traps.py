"""Simulated systems that tempt a learner to claim a gain that is not there."""

import numpy as np
from scipy.special import expit

from benchmarks.tasks.businesses import Machines
from benchmarks.tasks.system import System


class NoEffect(System):
    """The action follows the context closely, and changes nothing."""

    actions = ("a", "b")
    context = ("level", "kind")
    periods, ends, recorded, truth_entities = 10, "finished", False, 500

    def start(self, size, rng):
        return {"level": rng.normal(size=size), "kind": rng.integers(4, size=size)}

    def practice(self, state):
        chance = 0.05 + 0.9 * expit(1.5 * state["level"] + (state["kind"] == 2))
        return np.column_stack([1 - chance, chance])

    def step(self, state, action, rng):
        size, level = len(action), state["level"]
        reward = 5 + 2 * np.sin(2 * level) + level + state["kind"]
        following = state | {"level": 0.7 * level + 0.7 * rng.normal(size=size)}
        return reward, reward + rng.normal(0, 2, size), 0.1 * expit(-level), following


class FixedRule(Machines):
    """Practice never varies, so no log of it can say what else would do."""

    def practice(self, state):
        strain = state["wear"] + 0.8 * state["load"]
        return np.eye(3)[np.where(strain > 7, 2, (strain > 4.5) & (state["site"] == 1))]


class HiddenHarm(System):
    """A push pays at once, and costs more later through a fatigue that nobody logs."""

    actions = ("wait", "push")
    context = ("interest",)
    periods, ends, truth_entities = 12, "finished", 2000

    def __init__(self, harm=(0, 2.5)):
        self.harm = np.array(harm)  # one, two, ... periods after the push

    def start(self, size, rng):
        return {"interest": rng.normal(size=size), "pushes": np.zeros((size, len(self.harm)))}

    def practice(self, state):
        return np.full((len(state["interest"]), 2), 0.5)

    def step(self, state, action, rng):
        size = len(action)
        reward = 5 + state["interest"] + action - state["pushes"] @ self.harm
        following = {
            "interest": 0.6 * state["interest"] + 0.8 * rng.normal(size=size),
            "pushes": np.column_stack([action, state["pushes"][:, :-1]]),
        }
        return reward, reward + rng.normal(0, 2, size), np.zeros(size), following


class SlowHarm(HiddenHarm):
    """The same, with the harm spread thinly over twenty periods of cut-off histories."""

    periods, ends, discount = 30, "cut-off", 0.95

    def __init__(self):
        super().__init__(0.3 * 0.88 ** np.arange(20))
