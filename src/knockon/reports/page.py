"""`knockon.report`: write a result as one offline HTML page."""

from knockon.agent.result import Result
from knockon.errors import KnockonError
from knockon.files import FilePath
from knockon.reports import result_sections
from knockon.reports.frame import write_page


def report(result: Result, path: FilePath, *, about: str = "") -> None:
    """Write `result` to `path`, as a page that needs no network and no script.

    The page holds names, rules and totals, but none of the log's rows. `about` is plain text to
    show under the verdict, such as where the data came from.
    """
    if not isinstance(result, Result):
        raise KnockonError(
            f"A report needs the result of learn, evaluate or load, not a {type(result).__name__}."
        )
    write_page(path, result_sections.heading(result, about), result_sections.sections(result))
