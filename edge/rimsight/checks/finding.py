"""One line of `rimsight doctor`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from pydantic import BaseModel

from rimsight.errors import RimsightError
from rimsight.inspection.result import printable

Status = Literal["ok", "warn", "fail", "unchecked"]
Said = tuple[Status, str]


class Finding(BaseModel):
    check: str
    status: Status
    message: str  # with what to fix


def findings_of(check: str, run: Callable[[], Iterable[Said]]) -> Iterator[Finding]:
    """Never raises, so that one check cannot stop the rest."""

    def finding(status: Status, message: str) -> Finding:
        return Finding(check=check, status=status, message=" ".join(printable(message).split()))

    try:
        for said in run():
            yield finding(*said)
    except (RimsightError, OSError) as error:
        yield finding("fail", str(error))
    except Exception as error:
        yield finding("fail", f"The check itself failed: {error!r}")
