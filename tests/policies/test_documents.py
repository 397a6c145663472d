import re

import pytest

from knockon import KnockonError, Policy
from tests.policies.samples import OFFERS, random_policy


@pytest.mark.parametrize("seed", range(8))
def test_json_round_trips_with_each_value_s_type(seed):
    policy = random_policy(seed)
    again = Policy.from_json(policy.to_json())
    assert again == policy
    assert repr((again.deciding, again.actions)) == repr((policy.deciding, policy.actions))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{", "", "is not valid JSON"),
        ("knockon-policy", "other", "not a policy that Knockon exported"),
        ('"version": 1', '"version": 2', "Upgrade Knockon"),
        ('"<="', '"=<"', "holds a damaged policy"),
        ('"column": "tenure"', '"column": "age"', "rule 2 tests the unknown column 'age'"),
        ('"conclusion": "call"', '"conclusion": "ring"', "unknown action 'ring'"),
        ('"value": 12', '"value": "12"', "does not suit 'tenure'"),
    ],
)
def test_a_bad_edit_is_named(old, new, message):
    with pytest.raises(KnockonError, match=re.escape(message)):
        Policy.from_json(OFFERS.to_json().replace(old, new))
