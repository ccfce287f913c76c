import time


def wait_until(condition, seconds=120, explain=lambda: ""):
    """Returns the first true value of `condition()`. The limit only ends a hang: it does not test speed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s. {explain()}")
        time.sleep(0.01)
    return value
