"""Conditions that need a person, for as long as they last."""

import logging

_log = logging.getLogger("rimsight")


class Alarms:
    """Safe to share between threads. An alarm is logged when it starts and ends, not at each retry."""

    def __init__(self) -> None:
        self._active: dict[str, str] = {}

    def set(self, code: str, message: str) -> None:
        if code not in self._active:
            _log.warning("%s: %s", code, message)
        self._active[code] = message

    def clear(self, code: str) -> None:
        if self._active.pop(code, None) is not None:
            _log.info("%s: cleared", code)

    def active(self) -> dict[str, str]:
        return self._active.copy()
