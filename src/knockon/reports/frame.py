"""The one report page: a heading and a list of sections, in a file that needs nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from knockon.agent.wording import plain
from knockon.files import FilePath, write_text

Tone = Literal["good", "hopeful", "neutral", "bad"]


@dataclass(frozen=True)
class Heading:
    """The top of the page, which should be enough for a reader who stops there."""

    topic: str  # what the page is about, in a few words
    headline: str  # the finding, in a sentence
    detail: str = ""
    badge: str = ""
    tone: Tone = "neutral"
    about: str = ""  # where the data came from, in paragraphs separated by blank lines


@dataclass(frozen=True)
class Section:
    """A titled part of the page."""

    id: str
    title: str
    body: Markup
    folded: bool = False


_TEMPLATES = Environment(
    loader=PackageLoader("knockon.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: value if isinstance(value, Markup) else plain(value),
)
_TEMPLATES.filters["count"] = "{:,}".format


def piece(template: str, macro: str, **values: object) -> Markup:
    """Fill in one macro of a template. Every value that is not itself a piece is escaped."""
    return Markup(getattr(_TEMPLATES.get_template(template).module, macro)(**values))


def write_page(path: FilePath, heading: Heading, sections: Sequence[Section]) -> None:
    """Write the page, replacing any earlier file only once the new one is complete."""
    page = _TEMPLATES.get_template("page.html").render(heading=heading, sections=sections)
    write_text(path, page)
