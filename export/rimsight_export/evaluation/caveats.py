"""Reasons not to take an evaluation's figures at face value."""

from rimsight_export.evaluation.summary import PictureFailure, Summary

_ERRORS_NAMED = 10


def with_warnings(summary: Summary) -> Summary:
    warnings = [
        *_overlap(summary, "trained"),
        *_overlap(summary, "adapted"),
        *repeat_warnings(summary.repeats, summary.pictures),
        *_strangers(summary),
        *error_warnings(summary.errors, "wrong"),
    ]
    return summary.model_copy(update={"warnings": warnings})


def _overlap(summary: Summary, use: str) -> list[str]:
    names = [f"{each.picture} (learnt as {each.learnt_as})" for each in summary.overlap if each.use == use]
    return learnt_warnings(use, names, summary.pictures)


def learnt_warnings(use: str, names: list[str], pictures: int) -> list[str]:
    if not names:
        return []
    return [
        f"The model was {use} on {len(names):,} of the {pictures:,} pictures, such as {names[0]}. "
        "Such pictures flatter the figures: evaluate on others."
    ]


def repeat_warnings(repeats: int, pictures: int) -> list[str]:
    if not repeats:
        return []
    return [
        f"Copies of other pictures make up {repeats:,} of the {pictures:,}. "
        "The bounds count each copy as fresh evidence: remove the copies."
    ]


def _strangers(summary: Summary) -> list[str]:
    return [
        f"The model has no class {label!r}, so that folder is reported apart."
        + (f" If it means {stranger.similar_class!r}, rename it." if stranger.similar_class else "")
        for label, stranger in summary.strangers.items()
    ]


def error_warnings(errors: list[PictureFailure], counted_as: str) -> list[str]:
    named = [f"{failed.picture} counts as {counted_as}: {failed.error}." for failed in errors[:_ERRORS_NAMED]]
    others = len(errors) - len(named)
    return named + [f"{others:,} more could not be inspected, and count as {counted_as}."] * bool(others)
