"""What another model would have said of the parts whose pictures were kept."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import BaseModel

from rimsight.errors import RimsightError
from rimsight.history.pictures import kept_pictures
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.look import combined, look_at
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


def replay(state_dir: Path, results: Iterable[Result], inspector_for: InspectorFor) -> Replayed:
    """`inspector_for` takes the recipe and the camera as a Result names them: an only camera has no name.

    Where it raises a RimsightError, such as for a recipe that is gone, that result is left out and counted.
    """
    replayed = Replayed()
    for result in results:
        pictures = kept_pictures(state_dir, result)
        try:
            contents = {picture.camera: picture.path.read_bytes() for picture in pictures}
        except FileNotFoundError:  # the station has just made room
            contents = {}
        if len(contents) < max(len(result.views), 1):
            replayed.without_picture += 1
            continue
        try:
            looks = [
                look_at(inspector_for(result.recipe, camera), content, result.source or "", camera)
                for camera, content in contents.items()
            ]
        except RimsightError as error:
            replayed.left_out[str(error)] += 1
            continue
        replayed.judged += 1
        before, after = _judgement(result), _judgement(combined(looks))
        if (before.verdict, before.labels) != (after.verdict, after.labels):
            replayed.changes.append(
                Change(
                    seq=result.seq,
                    time=result.time,
                    part_id=result.part_id,
                    pictures=tuple(printable(picture.path) for picture in pictures),
                    before=before,
                    after=after,
                )
            )
    replayed.changes.sort(key=lambda change: change.gravity)
    return replayed


def _judgement(result: Result) -> Judgement:
    labels = tuple(sorted({defect.label for defect in result.defects}))
    return Judgement(verdict=result.verdict, labels=labels, error=result.error)
