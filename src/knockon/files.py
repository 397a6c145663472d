"""Writing an output file so that a failure, or a kill, leaves the earlier one whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from knockon.errors import KnockonError

FilePath = str | os.PathLike[str]


def check_writable(path: FilePath) -> None:
    """Say now, before any long work, if `path` could not be written."""
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise KnockonError(f"Cannot write {path}: it is a folder. Give a file's name.")
    if not target.parent.is_dir():
        raise KnockonError(f"Cannot write {path}: there is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise KnockonError(f"Cannot write {path}: it is not an ordinary file.")
    if not all(os.access(part, os.W_OK) for part in (target.parent, target) if part.exists()):
        raise KnockonError(f"Cannot write {path}: permission denied.")


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path, whose file takes the place of `path` if the block succeeds."""
    check_writable(path)
    target = Path(path).expanduser().resolve()  # through a link, so that the link survives
    draft = target.with_name(f".knockon-{os.urandom(6).hex()}{target.suffix}")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)  # a private file stays private
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: FilePath, text: str) -> None:
    """Write `text` as UTF-8, all of it or none."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
