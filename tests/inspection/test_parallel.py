import time
from itertools import count, islice

import pytest

from rimsight.inspection.parallel import in_parallel


def test_outcomes_keep_their_order_and_an_endless_input_is_taken_as_needed():
    def slow_if_early(number):
        time.sleep(0.02 * (number < 2))
        return -number

    numbers = count()
    assert list(islice(in_parallel(slow_if_early, numbers, 3), 100)) == [-n for n in range(100)]
    assert next(numbers) < 200


def test_a_fault_comes_in_its_place():
    outcomes = in_parallel(lambda number: 1 / number, [1, 0, 2], 2)
    assert next(outcomes) == 1
    with pytest.raises(ZeroDivisionError):
        next(outcomes)
