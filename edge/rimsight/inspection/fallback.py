"""Falling back to another precision or provider when a graph does not start."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from rimsight.errors import ModelError, ProviderError
from rimsight.inspection.runtime import Provider
from rimsight.model.manifest import Precision

log = logging.getLogger(__name__)

Started = TypeVar("Started")


def first_that_starts(
    start: Callable[[Provider, Precision], Started], choices: Sequence[tuple[Provider, Precision]], doing: str
) -> Started:
    """Each refusal is logged, but for the last, which is raised."""
    for provider, precision in choices[:-1]:
        try:
            return start(provider, precision)
        except (ModelError, ProviderError) as error:
            log.warning("Not %s %s on %s. %s", doing, precision, provider, error)
    return start(*choices[-1])
