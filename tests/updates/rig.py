"""An engineer who signs, and a station's updater in this process, stepped by hand."""

import hashlib
import itertools
import json

from rimsight.alarms import Alarms
from rimsight.inspection.look import Look
from rimsight.learning.teaching import Lesson, read_material
from rimsight.station.config import load_config
from rimsight.updates.disk import has_hash
from rimsight.updates.keys import read_private_key, write_key_pair
from rimsight.updates.lesson_folders import new_folder
from rimsight.updates.lessons import write_lesson
from rimsight.updates.signatures import seal
from rimsight.updates.signed_model import sign_model, verify_model
from rimsight.updates.statements import Pointer
from rimsight.updates.trial_process import findings_of
from rimsight.updates.updater import Updater
from tests.updates.toy import png

STATION = "line1"
TOPICS = f"rimsight/{STATION}/model"


def in_this_process(trial, _cancelled):
    """Stands in for a trial's own process, which takes a second to start."""
    return findings_of(trial)


def write_examples(folder, label, kind=None, count=3):
    (folder / label).mkdir(parents=True)
    for seed in range(count):
        (folder / label / f"{seed}.png").write_bytes(png(kind or label, 100 + seed))
    return folder


class Engineer:
    def __init__(self, folder, server):
        self.folder, self.server, self.public_file = folder, server, folder / "key.pub"
        self.public = write_key_pair(folder / "key.key", self.public_file, None)
        self.key = read_private_key(folder / "key.key")
        self._numbers = itertools.count(1)

    def sign(self, model, release=2, name=None, onnxruntime="1.20"):
        out = self.folder / f"signed-{next(self._numbers)}.rsm"
        sign_model(model, out, self.key, release, name, onnxruntime)
        return out

    def order(self, kind, **fields):
        return seal(kind(**{"stations": (STATION,), "counter": next(self._numbers), **fields}), self.key)

    def pointer(self, file, served=None, **fields):
        """With `served`, it vouches for those bytes under the file's name and release."""
        content = file.read_bytes() if served is None else served
        model = verify_model(file, None).id.model_copy(update={"sha256": hashlib.sha256(content).hexdigest()})
        url = self.server.url_of(content)
        return self.order(Pointer, **{"model": model, "length": len(content), "url": url, **fields})


class Rig:
    def __init__(self, folder, model, engineer):
        self.folder, self.model, self.engineer = folder, model, engineer
        self.toml, self.state_dir = folder / "station.toml", folder / "state"
        self.models = self.state_dir / "models"
        self.state_dir.mkdir(parents=True)
        (folder / "incoming").mkdir()
        self.configure()

    def configure(self, more="", **updates):
        updates = {"trusted_keys": [self.engineer.public_file], "probation_results": 3, **updates}
        lines = [
            f'station = "{STATION}"\nmodel = "{self.model}"\nstate_dir = "state"',
            '[source]\nkind = "folder"\npath = "incoming"\n[updates]',
            *(f"{key} = {json.dumps(value, default=str)}" for key, value in updates.items()),
        ]
        self.toml.write_text("\n".join([*lines, more]))
        self.config = load_config(self.toml)
        return self

    def start(self):
        """As after a kill, unless `stop` came first."""
        self.alarms = Alarms()
        self.updater = Updater(self.config, self.alarms)
        self.keeper = self.updater.keeper
        return self

    def stop(self):
        self.keeper.note_clean_stop()
        return self

    def settle(self):
        self.updater.step()
        self.updater.installer.step()
        self.updater.installer.step()
        return self.updater.report().update

    def hear(self, order):
        self.updater.hear_order(order)
        return self.settle()

    def offer(self, file, **fields):
        return self.hear(self.engineer.pointer(file, **fields))

    def upgrade(self, release, model=None):
        """Through to the end of its probation."""
        self.offer(self.engineer.sign(model or self.model, release))
        self.see("good", 3)
        assert (self.running, self.settle().phase) == (release, "installed")

    def install(self, file):
        with file.open("rb") as source:
            self.updater.install(source, file.stat().st_size)
        return self.settle()

    def see(self, kind, count=1):
        picture = png(kind)
        for _ in range(count):
            result = self.keeper.inspector.inspect(picture)
            self.updater.observe([Look(result, picture)])
        self.updater.step()
        return result

    def teach(self, label="ink", kind=None):
        examples = write_examples(self.folder / f"examples-{label}", label, kind)
        with new_folder(self.config.lessons_dir) as folder:
            write_lesson(folder, read_material(Lesson(examples=examples), self.config.inspection))
            return self.updater.installer.teacher.teach(folder.name)

    def files_are_whole(self):
        """Those of the models to fall back on, too."""
        store = self.keeper.store
        return all(
            has_hash(store.released_file(slot), slot.model.sha256)
            and has_hash(store.running_file(slot), (slot.taught or slot.model).sha256)
            for slot in store.read_state()[0].slots
        )

    def name_for(self, kind):
        return self.keeper.inspector.inspect(png(kind)).defects[0].label

    @property
    def running(self):
        assert self.keeper.inspector.model.version == self.updater.report().running.release
        return self.keeper.inspector.model.version

    @property
    def refusal(self):
        return self.updater.report().refused_order.reason
