"""What a taught model would say of the kept pictures, where the running one says otherwise."""

from dataclasses import dataclass, field
from functools import cache

from rimsight import limits
from rimsight.errors import ConfigError
from rimsight.history.replay import Change, InspectorFor, replay
from rimsight.history.search import Search
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.result import Result
from rimsight.names import class_key
from rimsight.station.recipes import fit
from rimsight.web.site import Site

_LABELS_SEARCHED = 100


@dataclass
class Preview:
    judged: int = 0
    untried: int = 0  # their pictures are not kept, or their recipe or camera is gone
    has_older: bool = False
    changes: list[Change] = field(default_factory=list)  # fail to pass first

    @property
    def new_passes(self) -> list[Change]:
        return [c for c in self.changes if c.after.verdict == "pass" != c.before.verdict]


def preview(site: Site, running: Inspector, taught: Inspector) -> Preview:
    """Both judge each part: its stored verdict may be from another model, other lessons or other regions."""
    results, judges = _with_defects(site), (_judges(site, running), _judges(site, taught))
    found = Preview(has_older=len(results) > limits.PREVIEWED_PARTS)
    for result in results[: limits.PREVIEWED_PARTS]:
        now, then = (replay(site.config.state_dir, [result], judge) for judge in judges)
        if not (now.judged and then.judged):
            found.untried += 1
            continue
        found.judged += 1
        if change := next(iter(now.changes + then.changes), None):
            before, after = (each.changes[0].after if each.changes else change.before for each in (now, then))
            if before != after:
                found.changes.append(change.model_copy(update={"before": before, "after": after}))
    found.changes.sort(key=lambda change: change.gravity)
    return found


def refuse_orphaned_rules(site: Site, running: Inspector, taught: Inspector) -> None:
    """A trial knows only the station's own rules. With a recipe's broken, the station would not restart."""
    lost = set(running.labels) - set(taught.labels)
    for view in site.station.recipes.all_settings():
        for rule in view.inspection.rules if not view.model else ():
            if class_key(rule.label) in lost:
                raise ConfigError(
                    f"A rule in station.toml names {rule.label!r}, and the model would lose that class. "
                    "Remove the rule first."
                )


def _with_defects(site: Site) -> list[Result]:
    """Newest first. A lesson changes names, so no other part's verdict can change."""
    count = limits.PREVIEWED_PARTS
    with site.history() as history:
        found = history.newest(Search(verdicts=("fail",)), count + 1)
        for label, _ in history.labels(Search(verdicts=("pass",))).most_common(_LABELS_SEARCHED):
            found += history.newest(Search(verdicts=("pass",), label=label), count // 10)
    return sorted({result.seq: result for result in found}.values(), key=lambda r: -(r.seq or 0))


def _judges(site: Site, inspector: Inspector) -> InspectorFor:
    recipes = site.station.recipes

    @cache
    def judge(recipe: str | None, camera: str) -> Inspector:
        if not (view := recipes.settings(recipe, camera)):
            raise ConfigError("Its recipe or camera is gone.")
        return fit(recipes.model_of(view) if view.model else inspector, view.inspection)[0]

    return judge
