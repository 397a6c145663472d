"""Labels as people write them: one category, however it is capitalised, spaced or typed."""

import math
from collections.abc import Iterable, Sequence

import polars as pl

from knockon.data.columns import Value
from knockon.data.names import fold

TRUTH = {"true": True, "yes": True, "y": True, "t": True, "wahr": True, "vrai": True}
TRUTH |= {"false": False, "no": False, "n": False, "f": False, "falsch": False, "faux": False}

# "NA" may be North America and "none" an action, so among labels only the first set is a gap.
GAPS = ("", "n/a", "#n/a", "nan", "null", "<na>", "nat", "\\n", "#div/0!", "#value!", "#ref!")
_MARKS = ("-", "--", "\u2013", "\u2014", "?", ".", "#num!", "#null!", "#name?")
GAPS_AMONG_NUMBERS = (*GAPS, *_MARKS, "na", "n.a.", "none", "nil", "missing")


def without_gaps(text: pl.Series, gaps: Sequence[str]) -> pl.Series:
    """Trimmed text, null wherever it spells a gap."""
    text = text.str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(gaps).fill_null(False), None)


def folded(text: pl.Series) -> pl.Series:
    """`fold`, for a whole column of tidy text."""
    lower = text.str.normalize("NFKC").str.to_lowercase().str.replace_all("ß", "ss", literal=True)
    return lower.str.replace(r"(\pL)\.$", "${1}")


def unify(text: pl.Series) -> pl.Series:
    """Spell each label in its most common form; true and false become booleans."""
    forms = text.rename("given").drop_nulls().value_counts(name="count")
    form = forms["given"].str.normalize("NFC").str.replace_all(r"\s+", " ")
    forms = forms.with_columns(form=form, key=folded(form))
    keys = forms["key"].unique()
    # Yes and no stay as they are written, so that rules and SQL use the table's own words.
    if len(keys) < len(TRUTH) and _are_truths(set(keys)):
        truths = forms["key"].replace_strict(TRUTH | {"1": True, "0": False})
        return text.replace_strict(forms["given"], truths, default=None)
    if len(keys) == forms.height and (form == forms["given"]).all():
        return text
    forms = forms.with_columns(pl.col("count").sum().over("form"))
    forms = forms.sort("count", "form", descending=True)
    usual = forms.select(pl.col("form").first().over("key")).to_series()
    return text.replace_strict(forms["given"], usual, default=None)


def _are_truths(keys: set[str]) -> bool:
    if keys & {"true", "false"}:
        return keys <= {*TRUTH, "1", "0"}
    return len(keys) > 2 and keys <= {"yes", "y", "no", "n"}


def meaning(value: Value) -> str | float:
    """What is left of a value once its spelling is set aside: 1, "1.0" and "Yes" are one."""
    if not isinstance(value, str):
        return value
    text = fold(value)
    if text in TRUTH:
        return TRUTH[text]
    try:
        number = int(text) if text.isdigit() else float(text.replace(",", "."))
    except ValueError:
        return text
    return number if abs(number) < math.inf and "_" not in text else text


def match_levels(values: Iterable[Value], levels: Sequence[Value]) -> list[Value | None]:
    """The level that each value spells, or None. The closest kind of match wins."""
    exact = {str(level): level for level in levels}
    by_text = {fold(str(level)): level for level in levels}
    by_meaning = {meaning(level): level for level in levels}
    two_way = by_meaning.keys() <= {0, 1}  # elsewhere, "N" and "F" are just letters

    def match(value: Value) -> Value | None:
        found = exact.get(str(value), by_text.get(fold(str(value))))
        if found is None and (found := by_meaning.get(meaning(value))) is not None:
            worded = any(isinstance(meaning(each), bool) for each in (value, found))
            return None if worded and not two_way else found
        return found

    return list(map(match, values))


def in_order(values: pl.Series) -> pl.Series:
    """The distinct values: numbers by size, then text whatever its case."""
    values = values.drop_nulls().unique()
    if values.dtype != pl.String:
        return values.sort()
    size = values.str.replace_all(r"[\p{Sc}%,\s]", "").cast(pl.Float64, strict=False)
    keys = pl.DataFrame({"size": size, "key": folded(values), "value": values})
    return keys.sort(keys.columns, nulls_last=True)["value"].rename(values.name)


def positions(values: pl.Series, levels: pl.Series) -> pl.Series:
    """The index in `levels` of each value."""
    indices = pl.int_range(len(levels), eager=True)
    return values.replace_strict(levels, indices, default=None, return_dtype=pl.Int64)
