"""Whether a model may run in int8."""

from rimsight.model.manifest import Precision
from rimsight.progress import say

INT8_MAY_COST = 0.01


def choose_precisions(int8_accuracy: float, float_accuracy: float, measure: str) -> tuple[Precision, ...]:
    say(f"{measure}, held out: int8 {int8_accuracy:.1%}, float {float_accuracy:.1%}.")
    if round(float_accuracy - int8_accuracy, 9) > INT8_MAY_COST:
        say("int8 costs more than a point of accuracy, so this model runs in float, which is slower.")
        return ("float",)
    return ("int8", "float")
