"""Which stations a command is for, and which release each is to leave."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rimsight import limits
from rimsight.bounded_files import read_text
from rimsight.errors import ConfigError
from rimsight.fleet.view import Fleet, Station, opened
from rimsight.fleet.wording import some
from rimsight.station.topics import topic_safe
from rimsight.updates.statements import Pointer, ReleaseId, Rollback

NOBODY_HINT = "Check --broker and --prefix, and that the broker's ACL lets this user read."
# What a spreadsheet adds, and a comment after a name. A comma may be part of one.
_NOT_ONE_NAME = re.compile(r'[,;]$|\t|^".*"$|\s#\s')


def named(names: Iterable[str] | None, file: Path | None = None) -> list[str]:
    """Each station once, in the order given."""
    given = list(names or ())
    if file:
        try:
            lines = [line.strip() for line in read_text(file, limits.CONFIG_BYTES).splitlines()]
        except ValueError as error:
            raise ConfigError(f"{file} cannot be used: {error}. Write one name a line, in UTF-8.") from None
        if not (listed := [line for line in lines if line and not line.startswith("#")]):
            raise ConfigError(f"{file} names no station. Write one name a line.")
        if odd := next(filter(_NOT_ONE_NAME.search, listed), None):
            raise ConfigError(
                f"{file}: {odd[:80]!r} may be more than a name. Write one name a line, with no separator, "
                "quote or comment. If it is a name, give it with --station."
            )
        given += listed
    for name in given:
        if not (
            0 < len(name) <= limits.STATION_NAME_CHARACTERS and name == name.encode(errors="ignore").decode()
        ):
            raise ConfigError(
                f"A station's name is text of 1 to {limits.STATION_NAME_CHARACTERS} characters."
            )
    if len(unique := list({topic_safe(name): name for name in given}.values())) > limits.FLEET_STATIONS:
        raise ConfigError(f"Name at most {limits.FLEET_STATIONS:,} stations at a time.")
    return unique


def for_rollout(
    fleet: Fleet, model: ReleaseId, names: Sequence[str], canaries: Sequence[str], skipped: Sequence[str]
) -> list[str]:
    names = names or [station.name for station in fleet.stations() if station.model_name == model.name]
    if not names:
        raise ConfigError(f"No station on the broker runs a model named {model.name!r}. {NOBODY_HINT}")
    chosen = {topic_safe(name): fleet[name].name for name in (*names, *canaries)}
    for name in skipped:
        if name in canaries or not chosen.pop(topic_safe(name), None):
            raise ConfigError(f"--skip {name} is a canary, or is not in this rollout. Check the name.")
    if not chosen:
        raise ConfigError("--skip leaves no station. Skip fewer.")
    if away := [name for name in canaries if not fleet[name].is_online]:
        raise ConfigError(f"A canary must be online, and this is not: {some(away)}. Choose another.")
    return list(chosen.values())


def for_keys(fleet: Fleet, names: Sequence[str]) -> list[str]:
    if chosen := list(names) or [station.name for station in fleet.stations() if station.report]:
        return chosen
    raise ConfigError(f"No station on the broker takes updates. {NOBODY_HINT}")


def latest_release(station: Station) -> ReleaseId:
    """What a plain rollback leaves. Asking twice must not go back two releases."""
    if station.report is None:
        raise ConfigError(f"{station.name} has reported no model. Check its name. {NOBODY_HINT}")
    update = station.report.update
    return update.model if update and update.phase != "refused" else station.report.running


def holders(fleet: Fleet, release: int, name: str | None, names: Sequence[str]) -> dict[str, ReleaseId]:
    """The stations that run a release or are on their way to it, or else those in `names`."""
    found = {
        station.name: model
        for station in fleet.stations()
        for model in _releases(station)
        if model.release == release and name in (None, model.name)
    }
    own = {each: found[fleet[each].name] for each in names if fleet[each].name in found}
    if not (models := set((own or found).values())):
        raise ConfigError(f"No station has release {release}. `rimsight fleet` shows what they run.")
    if len(kinds := sorted({model.name for model in models})) > 1:
        raise ConfigError(f"Several models have a release {release}: {some(kinds)}. Choose one with --name.")
    if not names:
        return found
    if len(own) < len(names) and len(models) > 1:
        raise ConfigError(f"Several files are release {release}. Name only stations that have one of them.")
    return {each: own.get(each) or next(iter(models)) for each in names}


def _releases(station: Station) -> Iterable[ReleaseId]:
    """The most telling comes last."""
    if isinstance(order := opened(station.desired)[0], Pointer | Rollback):
        yield order.model
    if report := station.report:
        if report.update and report.update.phase in ("fetching", "checking", "held"):
            yield report.update.model
        yield report.running
