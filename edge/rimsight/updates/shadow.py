"""Shadow mode: how a candidate's verdicts differ from those that the station gave."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rimsight import limits
from rimsight.inspection.result import Result, Verdict
from rimsight.updates.statements import Record

if TYPE_CHECKING:
    from rimsight.inspection.inspector import Inspector
    from rimsight.inspection.look import Look

_ENOUGH_FRAMES = 50  # beyond these, frames are not worth judging twice


@dataclass(frozen=True)
class Opinion:
    verdict: Verdict
    label: str | None

    @classmethod
    def of(cls, result: Result) -> "Opinion":
        return cls(result.verdict, result.defects[0].label if result.defects else None)


class Shadow(Record):
    frames: int
    changed: dict[str, int]  # as in {"fail to pass": 3}
    renamed: int  # of those with the same verdict

    @classmethod
    def comparing(cls, before: Sequence[Opinion], after: Sequence[Opinion]) -> "Shadow":
        changed: dict[str, int] = {}
        for old, new in zip(before, after, strict=True):
            if old.verdict != new.verdict:
                change = f"{old.verdict} to {new.verdict}"
                changed[change] = changed.get(change, 0) + 1
        renamed = sum(
            old.verdict == new.verdict and old != new for old, new in zip(before, after, strict=True)
        )
        return cls(frames=len(before), changed=changed, renamed=renamed)

    @property
    def disagreement(self) -> float:
        return sum(self.changed.values()) / max(self.frames, 1)

    def or_earlier(self, earlier: "Shadow | None", most_disagreement: float) -> "Shadow":
        """The few frames since a restart do not clear a model that more frames spoke against."""
        if earlier is None or earlier.frames <= self.frames:
            return self
        spoke_against = earlier.disagreement > most_disagreement
        return earlier if spoke_against or earlier.disagreement >= self.disagreement else self

    def __str__(self) -> str:
        changes = ", ".join(f"{count} from {change}" for change, count in self.changed.items())
        return (
            f"Of {self.frames} recent frames, {changes or 'no verdict'} would change; {self.renamed} renamed."
        )


class RecentFrames:
    """The last pictures that were judged, in bounded memory. One thread adds, and another reads."""

    def __init__(self) -> None:
        self._frames: deque[tuple[Look, bool]] = deque()
        self._bytes = 0
        self._is_full = False

    def add(self, look: "Look", is_plain: bool) -> None:
        """`is_plain`: it was judged with the station's own settings, as a candidate will."""
        if look.result.verdict == "error":
            return
        self._frames.append((replace(look, margin=None), is_plain))
        self._bytes += look.size
        while len(self._frames) > limits.SHADOW_FRAMES or (
            self._bytes > limits.SHADOW_BYTES and len(self._frames) > 1
        ):
            self._bytes -= self._frames.popleft()[0].size
            self._is_full = True

    def holds(self, count: int) -> bool:
        """Or as many as it has room for."""
        return self._is_full or len(self._frames) >= count

    def as_judged_by(self, running: "Inspector", least: int) -> tuple[tuple[bytes, ...], list[Opinion]]:
        """What another model judged is judged again, or a bad model's verdicts would hold up its cure."""
        frames = [
            (look, is_plain and look.result.model.sha256 == running.model.sha256)
            for look, is_plain in self._frames.copy()
        ]
        frames = frames[-max(sum(is_own for _, is_own in frames), least, _ENOUGH_FRAMES) :]
        return tuple(look.as_file(".bmp") for look, _ in frames), [
            Opinion.of(look.result if is_own else running.inspect(look.picture)) for look, is_own in frames
        ]
