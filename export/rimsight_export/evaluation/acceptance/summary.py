"""The acceptance figures, with what was run and the reasons to doubt them."""

from rimsight_export.evaluation.acceptance.figures import Acceptance, acceptance
from rimsight_export.evaluation.acceptance.trial import Trial
from rimsight_export.evaluation.caveats import error_warnings, learnt_warnings, repeat_warnings
from rimsight_export.evaluation.heading import Heading


class AcceptanceSummary(Heading, Acceptance):
    trained_on: list[str]
    repeats: int
    warnings: list[str]


def summarise_trial(trial: Trial) -> AcceptanceSummary:
    figures, pictures = acceptance(trial.frames, trial.results), len(trial.frames)
    digests = {
        frame.name: digest for frame, digest in zip(trial.frames, trial.digests, strict=True) if digest
    }
    trained_on = [name for name, digest in digests.items() if digest in trial.trained_digests]
    repeats = len(digests) - len(set(digests.values()))
    return AcceptanceSummary(
        **dict(figures),
        **dict(trial.heading),
        trained_on=trained_on,
        repeats=repeats,
        warnings=[
            *learnt_warnings("trained", trained_on, pictures),
            *repeat_warnings(repeats, pictures),
            *_not_judged(figures),
            *error_warnings(figures.errors, "rejected"),
        ],
    )


def _not_judged(figures: Acceptance) -> list[str]:
    count = figures.good.get("not_judged", 0) + figures.defective.get("not_judged", 0)
    if not count:
        return []
    return [
        f"The model has seen no good parts, so where it found nothing it said not_judged ({count:,}). "
        "That counts as an escape on a defective part, and as a false reject on a good one."
    ]
