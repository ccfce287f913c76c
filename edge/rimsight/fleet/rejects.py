"""Whether a new model rejects more parts than the old one, by more than chance. Pure."""

import math
from collections.abc import Mapping
from functools import lru_cache
from statistics import NormalDist

from rimsight import limits
from rimsight.updates.report import Rates

_SIGNIFICANCE = 0.001
_LEAST_VARIANCE = 5  # below it, the normal approximation is poor
_MOST_BEFORE, _MOST_SINCE = 10**5, 10**10  # no station counts more


def reject_jump(rates: Mapping[str, tuple[Rates, Rates]], tolerance: float) -> str | None:
    """Describes a rise of more than `tolerance`, given each station's rates before and since its swap.

    Each station gets Fisher's exact test, with Bonferroni's correction. The Cochran-Mantel-Haenszel test
    finds a rise that only shows in all of them together, and is not misled by lines whose rates differ.
    """
    usable = {
        name: (before, since)
        for name, (before, since) in rates.items()
        if _is_possible(before, _MOST_BEFORE) and _is_possible(since, _MOST_SINCE)
    }
    excess = weight = variance = 0.0
    for name, (before, since) in usable.items():
        results, rejects = before.results + since.results, before.rejects + since.rejects
        rise = since.rejects / since.results - before.rejects / before.results
        if rise > tolerance and (
            _fisher(results, rejects, since.results, since.rejects) < _SIGNIFICANCE / len(usable)
        ):
            return (
                f"{name} rejects {since.rejects} of {since.results} parts, "
                f"against {before.rejects} of {before.results} before."
            )
        share = before.results * since.results / results
        excess, weight = excess + share * rise, weight + share
        variance += share * rejects * (results - rejects) / (results * (results - 1))
    if len(usable) < 2 or variance < _LEAST_VARIANCE or excess / weight <= tolerance:
        return None
    if NormalDist().cdf(-(excess - 0.5) / math.sqrt(variance)) >= _SIGNIFICANCE:
        return None
    return f"Rejects rose by {100 * excess / weight:.1f} points over {len(usable)} stations."


def _is_possible(rates: Rates, most: int) -> bool:
    return 0 < rates.results <= most and 0 <= rates.rejects <= rates.results


@lru_cache(maxsize=limits.FLEET_STATIONS)
def _fisher(results: int, rejects: int, drawn: int, drawn_rejects: int) -> float:
    # Slow to import, and a healthy rollout seldom gets here.
    from scipy.stats import hypergeom

    return float(hypergeom.sf(drawn_rejects - 1, results, rejects, drawn))
