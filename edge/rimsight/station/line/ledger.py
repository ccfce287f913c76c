"""Commits each triggered part's verdict before anyone may act on it."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from rimsight import limits
from rimsight.alarms import Alarms
from rimsight.errors import JournalError
from rimsight.inspection.look import Outcome
from rimsight.inspection.result import Result
from rimsight.station.journal import Journal
from rimsight.station.line.part import Part, overruled
from rimsight.station.line.trigger import Code, Fault

_NOT_STORED = Fault(Code.JOURNAL, "the journal could not store the verdict in time")


class Ledger:
    def __init__(
        self, journal: Journal, alarms: Alarms, deliver: Callable[[Sequence[Outcome]], None]
    ) -> None:
        self._journal, self._alarms, self._deliver = journal, alarms, deliver
        self.lost_results = 0
        self._unstored: list[Result] = journal.open_triggers()
        # So that a PLC which outlives a restart never meets an id twice.
        self.last_number = (journal.last_seq + len(self._unstored)) % limits.INSPECTION_ID

    def note(self, parts: Sequence[Part]) -> None:
        if not parts:
            return
        # The journal has raised its alarm, and these parts will end as errors.
        with suppress(JournalError):
            self._journal.note_triggers([part.if_stopped() for part in parts])
            for part in parts:
                part.asker.note_durable()

    def settle(self, due: Sequence[tuple[Part, Result, Code]]) -> None:
        """What cannot be stored is an error, which waits in memory until the journal works again."""
        if not due and not self._unstored:
            return
        waiting = {part.id: (part.asker, code) for part, _, code in due}
        answered: dict[str, Result] = {}

        def answer(result: Result) -> Result:
            if result.id in waiting:
                asker, code = waiting[result.id]
                result = answered[result.id] = overruled(result, asker.take(result, code))
            return result

        # Asked before the commit too, or a kill just after it would leave a pass that nobody was given.
        results = [overruled(result, part.asker.why_not()) for part, result, _ in due]
        looks = {part.id: list(part.looks.values()) for part, _, _ in due}
        try:
            stored = self._journal.record_parts([*self._unstored, *results], answer)
        except JournalError:
            for part, result, _ in due:
                error = overruled(result, _NOT_STORED)
                part.asker.take(error, Code.JOURNAL)
                self._keep_for_later(
                    answered.get(part.id) or error.model_copy(update={"defects": error.defects[:1]})
                )
        else:
            self._unstored = []
            self._deliver([Outcome(result, looks.get(result.id, ())) for result in stored])

    def _keep_for_later(self, result: Result) -> None:
        if len(self._unstored) < limits.UNSTORED_RESULTS:
            self._unstored.append(result)
        else:
            self.lost_results += 1
            self._alarms.set(
                "results_lost", f"{self.lost_results} error results were lost while the journal was failing."
            )
