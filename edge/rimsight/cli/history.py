"""`rimsight history`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast, get_args

import typer

from rimsight.cli.options import ConfigOption, JsonOption
from rimsight.errors import ConfigError
from rimsight.names import class_key
from rimsight.progress import as_text, say

if TYPE_CHECKING:
    from rimsight.history.replay import Judgement, Replayed
    from rimsight.history.search import Search
    from rimsight.inspection.inspector import Inspector
    from rimsight.inspection.result import Result
    from rimsight.station.config import StationConfig

_SHOWN = 20


def _text(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description)


def history(
    config: ConfigOption = Path("station.toml"),
    part_id: Annotated[str, _text("ID", "In any letter case. A * at its end stands for anything.")] = "",
    since: Annotated[
        str | None, _text("TIME", "2027-01-31, '2027-01-31 14:30' or 8h. Without a zone, in this PC's.")
    ] = None,
    until: Annotated[str | None, _text("TIME", "As --since. A date alone takes in that day.")] = None,
    label: Annotated[str | None, _text("NAME", "A defect's name, in any spelling.")] = None,
    verdict: Annotated[
        list[str] | None, _text("WORD", "pass, fail, error or not_judged. May be repeated.")
    ] = None,
    last: Annotated[
        int | None,
        typer.Option(
            min=1, max=10**9, metavar="N", help=f"The newest N. Default: {_SHOWN}; all for CSV and replay."
        ),
    ] = None,
    as_json: JsonOption = False,
    csv: Annotated[Path | None, _text("FILE", "Write the matches for a spreadsheet.")] = None,
    replay: Annotated[Path | None, _text("MODEL", "Show what this model says of the kept pictures.")] = None,
) -> None:
    """Find a station's results, export them, or judge their pictures with another model."""
    from rimsight.history.search import open_history
    from rimsight.station.config import load_config
    from rimsight.station.journal_file import searchable_journal

    if csv and (replay or as_json):
        raise ConfigError("--csv goes with neither --replay nor --json. Give one at a time.")
    settings, search = load_config(config), _search(part_id, since, until, label, verdict or [])
    with open_history(searchable_journal(settings.state_dir)) as journal:
        results = journal.in_order(search, last or (None if csv or replay else _SHOWN))
        lines: Iterable[str] = ()
        if csv:
            _write_csv(csv, settings.state_dir, results)
        elif replay:
            replayed = _replayed(settings, replay, results)
            lines = [replayed.model_dump_json()] if as_json else map(as_text, _replay_lines(replayed))
        elif as_json:
            lines = (result.to_json() for result in results)
        else:
            lines = map(as_text, _table(settings.state_dir, results, is_cut=last is None))
        for line in lines:
            print(line, flush=True)


def _search(
    part_id: str, since: str | None, until: str | None, label: str | None, verdicts: list[str]
) -> "Search":
    from rimsight.history.search import Search
    from rimsight.history.times import read_time
    from rimsight.inspection.result import Verdict, printable

    keys = [class_key(word) for words in verdicts for word in words.split(",")]
    if strangers := [key for key in keys if key not in get_args(Verdict)]:
        raise ConfigError(f"--verdict: {strangers[0]!r} is none of {', '.join(get_args(Verdict))}.")
    if label is not None and not class_key(label):
        raise ConfigError("--label has no letter or digit. Give a defect's name.")
    search = Search(
        since=None if since is None else read_time(since),
        until=None if until is None else read_time(until, is_end=True),
        verdicts=cast(tuple[Verdict, ...], tuple(keys)),
        label=class_key(label or ""),
        part_id=printable(part_id.strip()),
    )
    if search.times[0] >= search.times[1]:
        raise ConfigError("--since is not before --until. Swap them.")
    return search


def _table(state_dir: Path, results: Iterable["Result"], is_cut: bool) -> Iterator[str]:
    from rimsight.history.pictures import kept_pictures
    from rimsight.history.times import local_time, local_zone

    row, count = "{:<19} {:>9}  {:<16} {:<10} {:<24} {}".format, 0
    for count, result in enumerate(results, 1):
        if count == 1:
            yield row("TIME", "SEQ", "PART", "VERDICT", "DEFECTS", "PICTURE")
        labels = ",".join(dict.fromkeys(defect.label for defect in result.defects))
        pictures = " ".join(str(picture.path) for picture in kept_pictures(state_dir, result))
        start = local_time(result.time), result.seq, result.part_id or "-", result.verdict
        yield row(*start, labels or "-", pictures or "-") + (f"  ({result.error})" if result.error else "")
    say(
        "No result matches. " * (not count)
        + f"These are the newest {_SHOWN}; --last shows more. " * (is_cut and count == _SHOWN)
        + f"Times are in this PC's zone ({local_zone()})."
    )


def _write_csv(path: Path, state_dir: Path, results: Iterable["Result"]) -> None:
    from rimsight.history.csv_export import csv_chunks
    from rimsight.updates.ownership import as_owner_of

    is_inside = path.resolve().is_relative_to(state_dir.resolve())
    if is_inside and path.suffix.lower() != ".csv":
        raise ConfigError(f"{path} is among the station's own files. Write the CSV elsewhere.")
    with as_owner_of(state_dir) if is_inside else nullcontext():
        file = path.open("w", encoding="utf-8", newline="")
    with file:
        rows = 0
        for chunk in csv_chunks(results):
            file.write(chunk)
            rows += chunk.count("\n")
    say(f"Wrote {rows - 1} results to {path}.")


def _replayed(config: "StationConfig", model: Path, results: Iterable["Result"]) -> "Replayed":
    from rimsight.history.replay import replay
    from rimsight.inspection.inspector import Inspector
    from rimsight.station.recipes import camera_names, view_settings
    from rimsight.station.workers import worker_count

    candidate = Inspector.load(model, config.provider, config.threads)
    cameras = camera_names(config)

    @cache
    def inspector_for(recipe: str | None, camera: str) -> "Inspector":
        if recipe and recipe not in (each.name for each in config.recipes):
            raise ConfigError(f"The station no longer has the recipe {recipe}.")
        if camera and camera not in cameras:
            raise ConfigError(f"The station no longer has the camera {camera}.")
        return candidate.with_settings(view_settings(config, recipe, camera or cameras[0]).inspection)

    return replay(config.state_dir, results, inspector_for, worker_count(config))


def _replay_lines(replayed: "Replayed") -> Iterator[str]:
    from rimsight.history.times import local_time

    def worded(judgement: "Judgement") -> str:
        return f"{judgement.verdict} {','.join(judgement.labels)}"

    row = "{:<19} {:>9}  {:<16} {:<24} {:<24} {}".format
    if replayed.changes:
        yield row("TIME", "SEQ", "PART", "WAS", "WOULD BE", "PICTURE")
    kinds: Counter[str] = Counter()
    for change in replayed.changes:
        before, after = change.before, change.after
        kinds["renamed" if before.verdict == after.verdict else f"{before.verdict} to {after.verdict}"] += 1
        start = local_time(change.time), change.seq, change.part_id or "-"
        cause = f"  ({after.error})" if after.error else ""
        yield row(*start, worded(before), worded(after), " ".join(change.pictures)) + cause
    counts = [f"{count} {kind}" for kind, count in kinds.items()]
    counts.append(f"{replayed.judged - len(replayed.changes)} unchanged")
    yield f"Judged {replayed.judged} again: {', '.join(counts)}. {replayed.without_picture} had no picture."
    for reason, count in replayed.left_out.items():
        yield f"{count} left out. {reason}"
