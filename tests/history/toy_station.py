"""A station's folder, filled by the real journal, recipes and picture keeper, with no process."""

import shutil
from contextlib import contextmanager

from rimsight.alarms import Alarms
from rimsight.history.picture_keeper import PictureKeeper
from rimsight.inspection.look import Outcome, combined, look_at
from rimsight.station.config import load_config
from rimsight.station.journal import Journal
from rimsight.station.journal_file import open_database
from rimsight.station.preflight import load_recipes
from tests.support.cameras import toml_value
from tests.updates.toy import png, write_toy


def toy_models(made_once):
    def write(folder):
        write_toy(folder / "toy.rsm")
        write_toy(folder / "blind.rsm", is_blind=True)

    return made_once("history-toys", write)


class ToyStation:
    def __init__(self, folder, models):
        self.folder, self.models = folder, models
        self.toml, self.state_dir = folder / "station.toml", folder / "state"
        (folder / "incoming").mkdir(parents=True)
        shutil.copy(models / "toy.rsm", folder)
        self.configure()

    def configure(self, recipes=(), **settings):
        settings = {
            "station": "line1",
            "model": "toy.rsm",
            "state_dir": "state",
            "source": {"kind": "folder", "path": "incoming"},
            "pictures": {"pass_every": 1},
            **settings,
        }
        lines = [f"{key} = {toml_value(value)}" for key, value in settings.items() if key != "source"]
        sources = settings["source"] if isinstance(settings["source"], list) else [settings["source"]]
        lines.append(f"source = [{', '.join(map(toml_value, sources))}]")
        lines.append(f"recipes = [{', '.join(map(toml_value, recipes))}]")
        self.toml.write_text("\n".join(lines))
        return self

    @contextmanager
    def journal(self):
        with open_database(self.state_dir, Alarms()) as database:
            yield Journal(database, load_config(self.toml), Alarms(), on_spooled=lambda: None)

    def judge(self, *kinds, **fields):
        """A part of each kind, which every camera sees alike."""
        config = load_config(self.toml)
        recipes, keeper = (
            load_recipes(config, Alarms()),
            PictureKeeper(config.pictures, self.state_dir, Alarms()),
        )
        cameras, stored = [camera.name for camera in config.cameras] or [""], []
        with self.journal() as journal:
            for kind in kinds:
                picture = png(kind, journal.last_seq)
                looks = [
                    look_at(
                        recipes.inspector(fields.get("recipe"), name),
                        picture,
                        kind,
                        name * (len(cameras) > 1),
                    )
                    for name in cameras
                ]
                result = combined(looks).model_copy(update={"part_id": f"P-{journal.last_seq + 1}", **fields})
                stored += journal.record_parts([result], lambda result: result)
                keeper.offer([Outcome(stored[-1], looks)])
        keeper.stop()
        keeper.run()
        return stored
