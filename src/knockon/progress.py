"""The one way to show progress: a bar on a terminal, and silence elsewhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(total: int) -> Iterator[Callable[[str], None]]:
    """Yield a function to call, with its name, as each of `total` stages begins."""
    from tqdm import tqdm

    shape = "{desc:<34}{bar:24} {elapsed}"
    with tqdm(total=total, disable=None, leave=False, bar_format=shape) as bar:

        def begin(stage: str) -> None:
            bar.set_description_str(stage)
            bar.update()

        yield begin
