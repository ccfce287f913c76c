import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

from rimsight.cli.main import main
from rimsight.learning.knowledge import Knowledge
from rimsight.model import layout
from rimsight.model.archive import open_model, write_model
from rimsight.model.records import read_record, to_members
from rimsight.vision.prototypes import PrototypeRecogniser
from rimsight_export.demo.dataset import DESCRIBED, render_jpeg


@pytest.fixture
def evaluate(monkeypatch, capsys):
    """Runs the command, and returns its exit status, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["rimsight", "evaluate", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def seen_data(tmp_path, pictures):
    for picture in pictures:
        folder = tmp_path / "data" / picture.stem.split("-")[0]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(picture, folder)
    return tmp_path / "data"


@pytest.fixture
def data(seen_data):
    """Five pictures of each seen type, and three of each described one."""
    rng = np.random.default_rng(7)
    for label in DESCRIBED:
        (seen_data / label).mkdir()
        for number in range(3):
            (seen_data / label / f"{number}.jpg").write_bytes(render_jpeg(label, rng))
    return seen_data


@pytest.fixture(scope="session")
def refit(model_path, tmp_path_factory):
    """The trained model's graph under another recogniser, which saves training again."""

    def write(fit, method="default"):
        with open_model(model_path) as file:
            precision = file.manifest.precisions[0]
            knowledge, recogniser = fit(read_record(file, layout.knowledge(precision), Knowledge))
            graph = (layout.backbone(precision), layout.golden(precision))
            members = {name: file.read(name) for name in file.manifest.members if name.startswith(graph)}
        members |= to_members(layout.knowledge(precision), knowledge)
        members |= to_members(layout.recogniser(precision), recogniser)
        manifest = file.manifest.model_copy(update={"method": method, "precisions": (precision,)})
        path = tmp_path_factory.mktemp(method) / "refitted.rsm"
        write_model(path, manifest, members)
        return path

    return write


@pytest.fixture(scope="session")
def adapted_model(refit):
    """It has no table, and nobody has confirmed its pictures of `scratch`."""

    def fit(knowledge):
        examples = knowledge.examples
        trust = np.where(examples.labels == "scratch", 0.9, 1).astype(np.float32)
        knowledge = Knowledge(replace(examples, trust=trust), None)
        return knowledge, knowledge.fit().recogniser

    return refit(fit)


@pytest.fixture(scope="session")
def paper_model(refit):
    """Its prototypes are class means, and `scratch` plays a described class."""

    def fit(knowledge):
        examples = knowledge.examples
        labels = tuple(sorted(set(examples.labels.tolist())))
        means = np.stack([examples.features[examples.labels == label].mean(axis=0) for label in labels])
        bases = tuple("described" if label == "scratch" else "seen" for label in labels)
        return Knowledge(examples, None), PrototypeRecogniser(labels, bases, 2.0, 2 * means, 1.1, 1.0)

    return refit(fit, "paper")
