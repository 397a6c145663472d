"""Learn from many simulated logs, and set each result beside the truth."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import polars as pl
from tqdm import tqdm

import knockon as ko
from benchmarks.tasks import TASKS

FIRST_SEED = 5000


@cache
def practice(name):
    return TASKS[name][0].value()


def one_run(name, entities, max_rules, seed):
    task = TASKS[name][0]
    result = ko.learn(task.log(entities, seed), **task.options, max_rules=max_rules)
    value = task.value(result.policy) if result.policy.deciding else practice(name)
    gain = (value - practice(name)) * (-1 if task.minimize else 1)
    return {
        "value": value,
        "gain": gain,
        "covered": result.gain.low - 1e-9 <= gain <= result.gain.high + 1e-9,
        "half_width": (result.gain.high - result.gain.low) / 2,
        "claimed": result.verdict != "unproven",
        "harmed": gain < -0.01 * abs(practice(name)),
        "kept": not result.policy.deciding,
        "rules": len(result.policy.deciding),
    }


def many_runs(name, entities, count, max_rules=None):
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        runs = pool.map(partial(one_run, name, entities, max_rules), seeds)
        return pl.DataFrame(list(tqdm(runs, name, count, leave=False, disable=None)))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names):
    row(*names)
    row(*["---"] * len(names))
