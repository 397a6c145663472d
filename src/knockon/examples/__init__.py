"""Case studies on simulated data.

Each is a module here, with `simulate`, `OPTIONS` (keywords for `learn`), `STORY` and `true_gain`.
This file imports none of them, so that listing the cases is instant.
"""

CASES = {
    "hotel": "A simulated hotel chain, where discounts fill rooms now and cost reviews later.",
}
