"""Progress and notes for the person at the terminal. They go to stderr, so that stdout holds only results."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def as_text(text: str) -> str:
    """File names and labels must not steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    print(as_text(message), file=sys.stderr, flush=True)


def with_bar(items: Iterable[Item], doing: str, total: int) -> Iterable[Item]:
    if not sys.stderr.isatty():  # a log, such as a station's
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, f"{doing:<22}", total, console=Console(stderr=True))
