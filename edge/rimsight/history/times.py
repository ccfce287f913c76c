"""Times as people type them. Without a zone, they are in this PC's."""

import math
import re
import time
from datetime import date, datetime, timedelta

from rimsight.errors import ConfigError

_UNIT_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_AGO = re.compile(rf"(\d{{1,5}}(?:\.\d+)?) ?({'|'.join(_UNIT_SECONDS)})")


def read_time(text: str, *, is_end: bool = False) -> int:
    """Seconds since 1970. As an end, a date alone takes in that whole day."""
    text = text.strip()
    if ago := _AGO.fullmatch(text.lower()):
        return math.floor(time.time() - float(ago[1]) * _UNIT_SECONDS[ago[2]])
    try:
        moment = datetime.fromisoformat(text.upper())
        if is_end and _is_date(text):
            moment += timedelta(days=1)
        return math.floor(moment.timestamp())
    except (ValueError, OverflowError):
        raise ConfigError(
            f"{text!r} is not a time. Write 2027-01-31, '2027-01-31 14:30', 2027-01-31T13:30Z, "
            "or a time ago such as 30m, 8h or 2d."
        ) from None


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True


def local_time(utc: str) -> str:
    """From a Result's time."""
    return datetime.fromisoformat(utc).astimezone().isoformat(" ", "seconds")[:19]


def local_zone() -> str:
    return datetime.now().astimezone().strftime("%Z, now UTC%z")
