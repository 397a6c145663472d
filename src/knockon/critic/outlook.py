"""A policy's gain over time: its running total, and whether looking further ahead reverses it."""

import numpy as np

from knockon.critic.evidence import Check, Curves, Objective
from knockon.critic.overlap import drifting
from knockon.critic.steps import Steps
from knockon.critic.valuation import Equations, compare, model_gain

MOST_PERIODS = 240


def curves(
    objective: Objective, practice: Equations, best_today: Equations, policy: Equations
) -> Curves:
    steps = practice.steps
    periods = min(objective.horizon or _lifetime(steps), MOST_PERIODS)
    rough = practice.solve(steps.discount, periods, None)
    sign = -1 if objective.minimize else 1
    totals = (
        sign * each.solve(steps.discount, periods, rough).stages[::-1] @ each.starts
        for each in (practice, best_today, policy)
    )
    return Curves(tuple(range(1, periods + 1)), *(tuple(total.tolist()) for total in totals))


def _lifetime(steps: Steps) -> int:
    """The periods that hold nearly all of a total."""
    if steps.ended.sum() >= 0.9 * steps.first.sum():
        return int(np.quantile(steps.run_lengths()[steps.first], 0.99)) + 1
    staying = steps.discount * (1 - np.average(steps.ended, weights=steps.weight))
    return max(int(np.log(0.03) / np.log(np.clip(staying, 0.1, 1 - 1e-6))), 2)


def longer_looks(objective: Objective) -> list[Objective]:
    if objective.horizon is not None:
        discount = 1 - (1 - objective.discount) / 5
        return [Objective(discount, min(5 * objective.horizon, 2000), objective.minimize)]
    if objective.discount > 0.99999:
        return []
    short = 1 - objective.discount
    return [Objective(round(1 - short / k, 9), None, objective.minimize) for k in (5, 25, 500)]


def check_look_ahead(
    gain: float, policy: Equations, practice: Equations, looks: list[Objective]
) -> Check:
    steps = policy.steps
    for look in looks:
        mine, usual = compare(policy, practice, look.discount, look.horizon)
        where = f"over {look.horizon} periods" if look.horizon else f"at discount {look.discount:g}"
        if drift := drifting(mine, usual):
            finding = (
                f"The gain may change sign at a longer look-ahead: {where} the policy drives "
                f"'{steps.scales[min(drift)].column.name}' beyond anything in the log."
            )
        elif not mine.stable():
            return Check("Look-ahead", True, f"The log is too short to tell the gain {where}.")
        elif (mine.value - usual.value) * gain < 0:
            longer = model_gain(mine, usual)
            if longer.value * gain >= 0 or abs(longer.value) <= longer.error(steps)[0]:
                continue
            figure = longer.interval(steps)
            finding = f"The gain changes sign at a longer look-ahead: {where} it is {figure}."
        else:
            continue
        return Check("Look-ahead", False, f"{finding} Make sure of how far ahead you mean to look.")
    return Check("Look-ahead", True, "Looking further ahead does not reverse the gain.")
