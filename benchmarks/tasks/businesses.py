"""Simulated systems in which a better policy exists and the context is enough to find it."""

import numpy as np
from scipy.special import expit, softmax

from benchmarks.tasks.system import System


class Machines(System):
    """Cut-off histories of costs, with no propensities. Servicing costs now and saves later."""

    actions = ("run", "service", "overhaul")
    context = ("wear", "load", "site")
    ends, discount, minimize, recorded, truth_entities = "cut-off", 0.95, True, False, 4000

    def __init__(self, periods=24, alike=False):
        self.periods, self.alike = periods, alike

    def start(self, size, rng):
        state = {"wear": rng.uniform(0, 6, size), "load": rng.normal(0, 1, size)}
        state["site"] = rng.integers(2, size=size)
        # A lone machine's total starts from its own first row, so all must start as it does.
        return {name: np.ones_like(each) for name, each in state.items()} if self.alike else state

    def practice(self, state):
        wear = state["wear"]
        scores = np.column_stack([0 * wear + 1.5, 0.15 * wear - 0.5, 0.35 * wear - 2.5])
        return 0.91 * softmax(scores, axis=1) + 0.03

    def step(self, state, action, rng):
        size, wear = len(action), state["wear"]
        cost = 0.35 * wear**2 * (1 + 0.3 * state["site"]) + np.array([0, 6, 22])[action]
        left = wear * np.array([1, 0.65, 0.05])[action]
        growth = rng.gamma(4, 0.2, size) * np.exp(0.3 * state["load"])
        load = 0.7 * state["load"] + 0.7 * rng.normal(size=size)
        following = state | {"wear": np.minimum(left + growth, 14), "load": load}
        return cost, cost + rng.normal(0, 5, size), np.zeros(size), following


class Stock(System):
    """Whole-number stock with sharp limits, judged over a horizon longer than the log."""

    actions = ("none", "small", "large")
    context = ("stock", "busy")
    periods, ends, horizon = 10, "cut-off", 20

    def start(self, size, rng):
        return {"stock": rng.integers(0, 13, size), "busy": rng.integers(2, size=size)}

    def practice(self, state):
        habit = np.where(state["stock"] < 2, 2, np.where(state["stock"] < 9, 1, 0))
        return 0.55 * np.eye(3)[habit] + 0.15

    def step(self, state, action, rng):
        size = len(action)
        demand = np.where(state["busy"], rng.poisson(5, size), rng.poisson(2, size))
        sold = np.minimum(demand, state["stock"])
        profit = 5.0 * sold - np.array([0, 9, 17])[action] - 0.3 * state["stock"]
        stock = np.minimum(state["stock"] - sold + np.array([0, 3, 8])[action], 20)
        busy = state["busy"] ^ (rng.random(size) < 0.2)
        return profit, profit, np.zeros(size), {"stock": stock, "busy": busy}


class Churn(System):
    """A perk only costs money. Its one benefit is that unhappy subscribers leave less often."""

    actions = ("nothing", "perk")
    context = ("mood", "plan", "age")
    periods, discount, truth_entities = 18, 0.95, 4000

    def __init__(self, ends="dropout"):
        self.ends = ends

    def start(self, size, rng):
        plan, age = rng.integers(3, size=size), rng.integers(18, 70, size)
        return {"mood": rng.normal(0, 1, size), "plan": plan, "age": age}

    def practice(self, state):
        perk = 0.1 + 0.6 * expit(0.5 * state["mood"] - 0.5)
        return np.column_stack([1 - perk, perk])

    def step(self, state, action, rng):
        size = len(action)
        profit = 6.0 + 4 * state["plan"] - 2.5 * action
        churn = expit(-2.6 - 0.9 * state["mood"] - 1.1 * action)
        following = state | {"mood": 0.8 * state["mood"] + 0.6 * rng.normal(size=size)}
        return profit, profit + rng.normal(0, 2, size), churn, following


class Offers(System):
    """One-off decisions on ten columns with gaps, steered by the context, with no propensities."""

    actions = ("none", "letter", "visit")
    context = tuple(f"x{i}" for i in range(10))
    recorded, truth_entities = False, 100_000

    def start(self, size, rng):
        x = rng.normal(size=(10, size))
        x[1] = np.where(rng.random(size) < 0.15, np.nan, x[1])
        return dict(zip(self.context, x, strict=True))

    def practice(self, state):
        scores = np.column_stack(
            [0 * state["x0"], 0.7 * state["x0"], 0.6 * np.abs(state["x2"]) - 0.7]
        )
        return 0.88 * softmax(scores, axis=1) + 0.04

    def step(self, state, action, rng):
        x = np.nan_to_num(np.array([state[name] for name in self.context]), nan=1.0)
        usual = 10 + 2 * x[0] + np.abs(x[2]) + x[3] * x[4]
        effects = [0 * usual, 0.4 * x[:8].T @ [1, -1, 1, 1, -1, 1, 1, -1], 2.0 * (x[5] > 0.5) - 1.2]
        reward = usual + np.choose(action, effects)
        return reward, reward + rng.normal(0, 3, len(action)), np.ones(len(action)), state


class Expert(Machines):
    """Practice is already close to the best, and the costs are noisy: it is easy to do harm."""

    recorded = True

    def practice(self, state):
        habit = np.where(state["wear"] > 4.6, 2, np.where(state["wear"] > 2.2, 1, 0))
        return 0.91 * np.eye(3)[habit] + 0.03

    def step(self, state, action, rng):
        cost, logged, ending, following = super().step(state, action, rng)
        return cost, cost + 3 * (logged - cost), ending, following
