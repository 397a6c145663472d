"""The largest inputs that Knockon takes."""

from knockon.errors import KnockonError

MOST = {
    "bytes": 2_000_000_000,  # of text, or of a workbook, once unpacked
    "rows": 20_000_000,
    "columns": 2_000,
    "context columns": 500,
    "actions": 100,
}


def check_limit(count: int, unit: str, subject: str, advice: str = "") -> None:
    """Refuse `subject` if it has more of `unit` than the limit."""
    if count > MOST[unit]:
        message = f"{subject} has more than {MOST[unit]:,} {unit}, which is the limit. {advice}"
        raise KnockonError(message.strip())
