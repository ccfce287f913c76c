"""The review view: naming groups of defects, describing new types, and the station's lessons."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache

import numpy as np
from starlette.responses import Response, StreamingResponse

from rimsight import limits
from rimsight.errors import RimsightError
from rimsight.learning.attribute_table import AttributeTable
from rimsight.learning.extraction import Sample
from rimsight.learning.knowledge import check_labels
from rimsight.learning.teaching import Material
from rimsight.names import GOOD, HARMLESS, class_key
from rimsight.updates.lessons import read_lesson, written_at
from rimsight.vision.recogniser import Recogniser
from rimsight.web.refusal import RefusalError
from rimsight.web.site import Site, Visit, go_to
from rimsight.web.teaching.defects import can_learn, sample_of
from rimsight.web.teaching.export import write_data
from rimsight.web.teaching.groups import Sorter
from rimsight.web.teaching.proposals import Proposals
from rimsight.web.views.part import stored_result

_MEMBER = re.compile(r"([0-9]{1,18}):([0-9]{1,3}):(\w+)")  # seq, the defect's number, and the result's id
_MOST_MEMBERS = 50
_SHOWN_LESSONS = 50
_SHOWN_CHANGES = 60


@dataclass(frozen=True)
class _Listed:
    name: str
    time: str
    summary: str


def _summary(material: Material) -> str:
    counts = Counter(sample.label for sample in (*material.confirmed, *material.followers))
    parts = [
        f"{count} marked as good" if label == HARMLESS else f"{count} named {label}"
        for label, count in counts.items()
    ]
    parts += [f"described {', '.join(material.table.classes)}"] if material.table else []
    parts += [f"adapted to {len(material.unlabelled)} pictures"] if material.unlabelled else []
    return ", ".join(parts).replace("_", " ")


def _label(typed: str) -> str:
    label = class_key(typed[: 2 * limits.LABEL_CHARACTERS])
    if not 0 < len(label) <= limits.LABEL_CHARACTERS:
        raise RefusalError(400, f"Give a name of 1 to {limits.LABEL_CHARACTERS} letters or digits.")
    if label in (GOOD, HARMLESS):
        raise RefusalError(400, f"A defect cannot be called {label}. To let it pass, use Mark as good.")
    check_labels({label})
    return label


class ReviewView:
    def __init__(self, site: Site) -> None:
        self._site, self._keeper = site, site.keeper
        self._sorter, self._proposals = Sorter(site), Proposals(site)
        self._listed = cache(self._list)

    def page(self, visit: Visit) -> Response:
        inspector, lessons = self._keeper.inspector, self._keeper.state.lessons
        if not can_learn(inspector):
            raise RefusalError(200, "This model cannot be taught: it only tags, or is from --method paper.")
        sorting, is_sorting = self._sorter.current()
        return visit.page(
            "review",
            sorting=sorting,
            is_sorting=is_sorting,
            labels=[label for label in inspector.labels if label not in ("unknown", HARMLESS)],
            attributes=self._attributes(),
            lessons=[self._listed(name) for name in reversed(lessons[-_SHOWN_LESSONS:])],
            proposal=self._proposals.current,
            keeps_pictures=bool(self._site.config.pictures.budget_mb),
        )

    def proposal(self, visit: Visit) -> Response:
        if not (proposal := self._proposals.current):
            return go_to("/review")
        return visit.page("lesson", proposal=proposal, is_busy=proposal.is_busy, most=_SHOWN_CHANGES)

    def name(self, visit: Visit) -> Response:
        label = HARMLESS if visit.form.get("good") else _label(visit.form.get("label", ""))
        members = list(dict.fromkeys(visit.form.getlist("member")))
        if not 0 < len(members) <= _MOST_MEMBERS:
            raise RefusalError(400, f"Tick from 1 to {_MOST_MEMBERS} pictures.")
        return self._propose(Material(None, [self._sample(member, label) for member in members], [], []))

    def describe(self, visit: Visit) -> Response:
        label, attributes = _label(visit.form.get("label", "")), self._attributes()
        row = np.array([[name in visit.form.getlist("attribute") for name in attributes]], np.float32)
        if not row.any():
            raise RefusalError(400, "Tick at least one attribute.")
        return self._propose(Material(AttributeTable(attributes, (label,), row), [], [], []))

    def undo(self, visit: Visit) -> Response:
        if (name := visit.form.get("lesson", "")) not in self._keeper.state.lessons:
            raise RefusalError(409, "The station no longer has that lesson.")
        self._proposals.propose(f"Undo: {self._listed(name).summary}", undoes=name)
        return go_to("/review/lesson")

    def apply(self, visit: Visit) -> Response:
        proposal = self._proposals.ready(visit.form.get("proposal", ""))
        passes = len(proposal.preview.new_passes)
        if (passes or proposal.missed_rejects) and not visit.form.get("accept"):
            raise RefusalError(400, "Rejects would become passes. Tick the box to accept that.")
        action = "undo lesson" if proposal.undoes else "teach"

        def note_failure(error: str) -> None:
            with suppress(OSError):
                visit.record(f"{action} failed", error)

        with visit.audited(action, f"{proposal.summary}; {passes} stored rejects would pass"):
            self._proposals.apply(proposal.id, note_failure)
        return go_to("/review/lesson")

    def discard(self, visit: Visit) -> Response:
        self._proposals.discard(visit.form.get("proposal", ""))
        return go_to("/review")

    def export(self, _: Visit) -> Response:
        if not (state := self._keeper.state).lessons:
            raise RefusalError(404, "The station has no lessons yet.")
        lessons = [read_lesson(self._site.config.lessons_dir / name, is_new=False) for name in state.lessons]
        file = tempfile.TemporaryFile()  # noqa: SIM115 - the download closes it
        write_data(file, lessons, self._keeper.store.running_file(state.current))

        def chunks() -> Iterator[bytes]:
            with file:
                file.seek(0)
                yield from iter(lambda: file.read(limits.MIB), b"")

        headers = {"Content-Disposition": 'attachment; filename="lessons.zip"'}
        return StreamingResponse(chunks(), headers=headers, media_type="application/zip")

    def _propose(self, material: Material) -> Response:
        self._proposals.propose(_summary(material), material)
        return go_to("/review/lesson")

    def _attributes(self) -> tuple[str, ...]:
        inspector = self._keeper.inspector
        recogniser = inspector.engine.recogniser if can_learn(inspector) else None
        return recogniser.attributes if isinstance(recogniser, Recogniser) else ()

    def _sample(self, member: str, label: str) -> Sample:
        match = _MEMBER.fullmatch(member)
        result = match and stored_result(self._site, int(match[1]))
        if not (match and result and result.id == match[3]) or not (
            sample := sample_of(self._site, result, int(match[2]), label)
        ):
            raise RefusalError(409, "One of the pictures is no longer kept. Go back and reload the page.")
        if label == HARMLESS and not sample.spot:
            raise RefusalError(400, "This model names crops of defects, and never passes a part.")
        return sample

    def _list(self, name: str) -> _Listed:
        folder = self._site.config.lessons_dir / name
        try:
            written = datetime.fromtimestamp(written_at(folder)).strftime("%Y-%m-%d %H:%M")
            return _Listed(name, written, _summary(read_lesson(folder, is_new=False)))
        except (RimsightError, OSError):
            return _Listed(name, "", f"a damaged lesson ({name})")
