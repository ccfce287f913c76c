"""Lists of stations that stay readable in a fleet of any size."""

from collections.abc import Iterator, Mapping, Sequence

_SHOWN_NAMES, _SHOWN_LINES, _SHOWN_CHARACTERS = 8, 10, 400


def some(names: Sequence[str]) -> str:
    more = len(names) - _SHOWN_NAMES
    return ", ".join(names[:_SHOWN_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def clipped(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."


def grouped(texts: Mapping[str, str]) -> Iterator[str]:
    """A line for each different text, with the stations that it is about."""
    groups: dict[str, list[str]] = {}
    for name, text in texts.items():
        groups.setdefault(clipped(text), []).append(name)
    for text, names in list(groups.items())[:_SHOWN_LINES]:
        yield f"  {some(names)}: {text}"
    if rest := sum(map(len, list(groups.values())[_SHOWN_LINES:])):
        yield f"  and {rest:,} more, which `rimsight fleet` shows"
