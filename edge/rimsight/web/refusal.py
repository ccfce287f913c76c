"""A request that the page turns down."""

from rimsight.errors import RimsightError


class RefusalError(RimsightError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
