"""What a source hands to the station."""

from dataclasses import dataclass, field

from rimsight.inspection.result import new_result_id


@dataclass(frozen=True)
class Frame:
    """Ends in exactly one Result, which takes its id."""

    source: str
    picture: bytes = field(default=b"", repr=False)
    # Why there is no picture. The Result is then an error.
    fault: str | None = None
    # The file that it came from, relative to the watched folder.
    file: str | None = None
    id: str = field(default_factory=new_result_id)
