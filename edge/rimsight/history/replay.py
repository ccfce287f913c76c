"""What another model would have said of the parts whose pictures were kept."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from rimsight.errors import RimsightError
from rimsight.history.pictures import kept_pictures
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.look import combined, look_at
from rimsight.inspection.parallel import in_parallel
from rimsight.inspection.result import Result, Verdict, printable

InspectorFor = Callable[[str | None, str], Inspector]


class Judgement(BaseModel):
    verdict: Verdict
    labels: tuple[str, ...]  # sorted, each once
    error: str | None


class Change(BaseModel):
    seq: int | None
    time: str
    part_id: str | None
    pictures: tuple[str, ...]
    before: Judgement
    after: Judgement

    @property
    def gravity(self) -> int:
        """0 is the gravest: a reject that would be shipped."""
        before, after = self.before.verdict, self.after.verdict
        if before == after:
            return 3
        return 2 if after != "pass" else 0 if before == "fail" else 1


class Replayed(BaseModel):
    judged: int = 0
    without_picture: int = 0  # from one of their cameras or more
    left_out: Counter[str] = Counter()  # by the reason why no inspector could be had
    changes: list[Change] = []  # fail to pass first, and new names last


def replay(
    state_dir: Path, results: Iterable[Result], inspector_for: InspectorFor, workers: int = 1
) -> Replayed:
    """`inspector_for` takes the recipe and the camera as a Result names them: an only camera has no name.

    Where it raises a RimsightError, such as for a recipe that is gone, that result is left out and counted.
    """
    replayed = Replayed()
    for outcome in in_parallel(partial(_judged_again, state_dir, inspector_for), results, workers):
        if outcome is None:
            replayed.without_picture += 1
        elif isinstance(outcome, RimsightError):
            replayed.left_out[str(outcome)] += 1
        else:
            replayed.judged += 1
            before, after = outcome.before, outcome.after
            if (before.verdict, before.labels) != (after.verdict, after.labels):
                replayed.changes.append(outcome)
    replayed.changes.sort(key=lambda change: change.gravity)
    return replayed


def _judged_again(
    state_dir: Path, inspector_for: InspectorFor, result: Result
) -> Change | RimsightError | None:
    """None if a picture is missing."""
    pictures = kept_pictures(state_dir, result)
    try:
        contents = {picture.camera: picture.path.read_bytes() for picture in pictures}
    except FileNotFoundError:  # the station has just made room
        return None
    if len(contents) < max(len(result.views), 1):
        return None
    try:
        looks = [
            look_at(inspector_for(result.recipe, camera), content, result.source or "", camera)
            for camera, content in contents.items()
        ]
    except RimsightError as error:
        return error
    return Change(
        seq=result.seq,
        time=result.time,
        part_id=result.part_id,
        pictures=tuple(printable(picture.path) for picture in pictures),
        before=_judgement(result),
        after=_judgement(combined(looks)),
    )


def _judgement(result: Result) -> Judgement:
    labels = tuple(sorted({defect.label for defect in result.defects}))
    return Judgement(verdict=result.verdict, labels=labels, error=result.error)
