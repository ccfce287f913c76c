"""Reasons not to take an evaluation's figures at face value."""

from rimsight_export.evaluation.summary import Summary

_ERRORS_NAMED = 10


def with_warnings(summary: Summary) -> Summary:
    warnings = [*_overlap(summary), *_repeats(summary), *_strangers(summary), *_errors(summary)]
    return summary.model_copy(update={"warnings": warnings})


def _overlap(summary: Summary) -> list[str]:
    return [
        f"The model was {use} on {len(shared):,} of the {summary.pictures:,} pictures, such as "
        f"{shared[0].picture} (learnt as {shared[0].learnt_as}). "
        "Such pictures flatter the figures: evaluate on others."
        for use in ("trained", "adapted")
        if (shared := [overlap for overlap in summary.overlap if overlap.use == use])
    ]


def _repeats(summary: Summary) -> list[str]:
    if not summary.repeats:
        return []
    return [
        f"Copies of other pictures make up {summary.repeats:,} of the {summary.pictures:,}. "
        "The bounds count each copy as fresh evidence: remove the copies."
    ]


def _strangers(summary: Summary) -> list[str]:
    return [
        f"The model has no class {label!r}, so that folder is reported apart."
        + (f" If it means {stranger.similar_class!r}, rename it." if stranger.similar_class else "")
        for label, stranger in summary.strangers.items()
    ]


def _errors(summary: Summary) -> list[str]:
    named = [
        f"{failed.picture} counts as wrong: {failed.error}." for failed in summary.errors[:_ERRORS_NAMED]
    ]
    others = len(summary.errors) - len(named)
    return named + [f"{others:,} more could not be inspected, and count as wrong."] * bool(others)
