"""One warning for many pictures."""

from collections.abc import Sequence

from rimsight.progress import say

_NAMED = 5


def warn_of(names: Sequence[str], what: str) -> None:
    if names:
        others = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        say(f"Warning: {what} ({len(names):,}): {', '.join(names[:_NAMED])}{others}.")
