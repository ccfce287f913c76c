"""What the tour says between the rows. Each step is told once, and only after a Result has shown it."""

from rimsight.inspection.result import Result
from rimsight.progress import as_text
from rimsight.vision.naming import UNKNOWN
from rimsight_export.demo.descriptions import NEW
from rimsight_export.demo.scoreboard import has_taught_name

MARK = ">> "
_ENOUGH_FOR_A_LESSON = 3


class Guide:
    def __init__(self, page: str) -> None:
        self._page = page
        self._told: set[str] = set()
        self._unknowns = 0

    def remarks(self, truth: str, result: Result) -> list[str]:
        """The lines that go under this result's row."""
        news = {step: text for step, text in self._steps_in(truth, result).items() if step not in self._told}
        self._told.update(news)
        return [MARK + line for text in news.values() for line in text.split("\n")]

    def _steps_in(self, truth: str, result: Result) -> dict[str, str]:
        steps = {"start": "Hubs are going by. Watch them on the page."}
        if result.verdict != "fail" or not result.defects:
            return steps
        defect, link = result.defects[0], f"{self._page}parts/{result.seq}"
        if truth != NEW:
            if defect.basis == "described" and defect.label == truth:
                steps["described"] = f"That was {truth}, named from its description alone: {link}"
        elif has_taught_name(result):
            steps["taught"] = f"The new type now comes out as {as_text(defect.label)}, as you taught: {link}"
        elif defect.label == UNKNOWN and "taught" not in self._told:
            self._unknowns += 1
            steps["unknown"] = f"A new type, with no picture and no description. It fails as unknown: {link}"
            if self._unknowns >= _ENOUGH_FOR_A_LESSON:
                steps["ask"] = (
                    f"Your turn: open Review, and log in: {self._page}review\n"
                    f"Name the group of yellow flakes, say {NEW}, and confirm. The line keeps running."
                )
        return steps
