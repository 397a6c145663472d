"""The speed baseline: fitted Q iteration on LightGBM, with no rules and no interval.

Fifteen sweeps, each of 60 trees with 15 leaves, as an analyst might script it.
"""

import lightgbm
import numpy as np
import pandas as pd

SETTINGS = {"verbose": -1, "num_leaves": 15, "learning_rate": 0.15, "min_data_in_leaf": 50}


def fitted_q(log, *, action, reward, context, id, time, ends, discount, threads):
    """Return the last sweep's model. `log` is a pandas frame."""
    log = log.sort_values([id, time])
    x, (codes, names) = pd.get_dummies(log[context]).to_numpy(float), pd.factorize(log[action])
    goes_on = (log[id].shift(-1) == log[id]).to_numpy()
    known, best = goes_on | (ends != "cut-off"), np.zeros(len(log))
    for _ in range(15):
        target = log[reward].to_numpy() + discount * np.where(goes_on, np.roll(best, -1), 0)
        rows = lightgbm.Dataset(
            np.c_[x, codes][known], target[known], categorical_feature=[x.shape[1]]
        )
        model = lightgbm.train(SETTINGS | {"num_threads": threads}, rows, 60)
        each = (np.c_[x, np.full(len(x), code)] for code in range(len(names)))
        best = np.max([model.predict(cases, num_threads=threads) for cases in each], axis=0)
    return model
