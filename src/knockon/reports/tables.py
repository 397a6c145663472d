"""Tables of rules and of facts, for any command's sections."""

from collections.abc import Sequence

from markupsafe import Markup

from knockon.agent.wording import SUPPORT, support
from knockon.policies.rules import KEEP, Rule, bare
from knockon.reports.frame import piece

FEW = 30  # an action tried less often than this says little about what it does


def is_rare(rule: Rule) -> bool:
    """Whether the rule advises an action that its rows hardly ever tried."""
    return rule.conclusion is not None and rule.tried < FEW


def clauses(rule: Rule) -> list[str]:
    """What a rule asks of each column, with the signs of print rather than of a keyboard."""
    columns = dict.fromkeys(condition.column for condition in rule.conditions)
    parts = (Rule(tuple(c for c in rule.conditions if c.column == name), None) for name in columns)
    return [part.when().replace(" >= ", " ≥ ").replace(" <= ", " ≤ ") for part in parts]


def rule_table(rules: Sequence[Rule]) -> Markup:
    """A numbered list of rules, of which the first that fits decides."""
    rows = [
        {
            "clauses": clauses(rule),
            "then": KEEP if rule.conclusion is None else bare(rule.conclusion),
            "rule": rule,
            "support": list(zip(SUPPORT, support(rule), strict=True)),
            "rare": is_rare(rule),
        }
        for rule in rules
    ]
    return piece("tables.html", "rules", rows=rows, titles=SUPPORT)


def fact_table(facts: Sequence[tuple[str, object]]) -> Markup:
    """Names and their values, leaving out those that are None."""
    known = [(name, value) for name, value in facts if value is not None]
    return piece("tables.html", "facts", rows=known)
