"""Sorts the recent defects that have no `seen` name into groups, in the background."""

import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from rimsight import limits
from rimsight.errors import PictureError, RimsightError
from rimsight.history.search import Search
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.result import Result
from rimsight.learning.extraction import Measured, Sample, as_examples, measure
from rimsight.learning.reading import view_by_optics, view_of
from rimsight.vision.recogniser import Recogniser
from rimsight.web.site import Site
from rimsight.web.teaching.defects import sample_of

_log = logging.getLogger("rimsight")
_SEARCHED_REJECTS, _PER_READ = 5000, 100
_PER_PART = 8  # or one ruined part would crowd out all others
_SHOWN = 12
_FRESH_SECONDS = 5.0
_PATIENCE_SECONDS = 0.08


@dataclass(frozen=True)
class Member:
    result: Result
    number: int


@dataclass(frozen=True)
class DefectGroup:
    suggestion: str
    size: int
    members: list[Member]  # the most typical first


@dataclass(frozen=True)
class Sorting:
    model: str = ""
    groups: tuple[DefectGroup, ...] = ()
    error: str | None = None
    at: float = -_FRESH_SECONDS


class Sorter:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._sorting = Sorting()
        self._measured: dict[tuple[str, int, str], Measured] = {}

    def current(self) -> tuple[Sorting | None, bool]:
        """The latest for the running model, and whether a newer one is on its way."""
        inspector = self._site.keeper.inspector
        with self._lock:
            is_stale = time.monotonic() > self._sorting.at + _FRESH_SECONDS
            is_idle = not (self._thread and self._thread.is_alive())
            if is_idle and (is_stale or self._sorting.model != inspector.model.sha256):
                self._thread = threading.Thread(
                    target=self._sort, args=(inspector,), name="review", daemon=True
                )
                self._thread.start()
            thread = self._thread
        assert thread
        thread.join(_PATIENCE_SECONDS)
        is_working, sorting = thread.is_alive(), self._sorting
        return (sorting, is_working) if sorting.model == inspector.model.sha256 else (None, True)

    def _sort(self, inspector: Inspector) -> None:
        try:
            groups, error = tuple(self._groups(inspector)), None
        except Exception as fault:
            if not isinstance(fault, RimsightError | OSError):
                _log.exception("Sorting defects failed")
            groups, error = (), str(fault)
        self._sorting = Sorting(inspector.model.sha256, groups, error, time.monotonic())

    def _candidates(self) -> Iterator[tuple[Member, Sample]]:
        with self._site.history() as history:
            before = self._site.station.journal.last_seq + 1
            for _ in range(_SEARCHED_REJECTS // _PER_READ):
                if not (results := history.newest(Search(verdicts=("fail",)), _PER_READ, before)):
                    return
                for result in results:
                    numbers = [n for n, defect in enumerate(result.defects) if defect.basis != "seen"]
                    for number in numbers[:_PER_PART]:
                        if sample := sample_of(self._site, result, number):
                            yield Member(result, number), sample
                before = results[-1].seq or 0

    def _groups(self, inspector: Inspector) -> Iterator[DefectGroup]:
        from rimsight.learning.discovery import find_groups  # scipy is slow to load, and only needed here

        engine = inspector.engine
        assert isinstance(engine.recogniser, Recogniser)
        candidates = list(islice(self._candidates(), limits.REVIEWED_DEFECTS))
        view_with = partial(view_of, inspector.manifest, engine.features, engine.detector)
        view = view_by_optics((sample for _, sample in candidates), view_with, inspector.settings)
        extractors = {engine.precision: engine.features}
        # A lesson leaves the features as they are, and another release does not.
        release = self._site.keeper.state.current.model.sha256
        members: list[Member] = []
        samples: list[tuple[Sample, Measured]] = []
        measured = {}
        for member, sample in candidates:
            key = member.result.id, member.number, release
            try:
                measured[key] = self._measured.get(key) or measure(view(sample.path, sample.box), extractors)
            except PictureError:  # it has just made room for a newer one
                continue
            samples.append((replace(sample, name=str(len(members))), measured[key]))
            members.append(member)
        self._measured = measured
        if not samples:
            return
        for group in find_groups(engine.recogniser, as_examples(samples, extractors)[engine.precision], None):
            # From the most typical to the least, so that a mixed group shows.
            places = (
                np.linspace(0, len(group.pictures) - 1, min(len(group.pictures), _SHOWN)).round().astype(int)
            )
            shown = [members[int(group.pictures[place])] for place in places]
            yield DefectGroup(group.suggestion, len(group.pictures), shown)
