"""The topic tree: <prefix>/<station>/<leaf>."""

import codecs

RESULT = "result"
STATUS = "status"
HEALTH = "health"
TRIGGER = "cmd/trigger"
REPLAY = "cmd/replay"
DESIRED = "model/desired"
KEYS = "model/keys"
MODEL_STATE = "model/state"


def topic_safe(name: str) -> str:
    """One topic level, with no wildcard and nothing that a broker would refuse."""
    return "".join(c if c.isprintable() and c not in "/+#$ " else "_" for c in name) or "_"


def defect(label: str) -> str:
    return f"defect/{topic_safe(label)}"


def topic(prefix: str, station: str | None, leaf: str) -> str:
    """With no station, a filter that matches every station."""
    return f"{prefix}/{'+' if station is None else topic_safe(station)}/{leaf}"


def command_json(payload: bytes) -> bytes:
    """Without the mark that .NET puts before text, or the padding of a PLC's fixed-length string."""
    return payload.removeprefix(codecs.BOM_UTF8).strip(b"\0 \t\r\n")
