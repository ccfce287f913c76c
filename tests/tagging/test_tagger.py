import io
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from rimsight import Inspector
from rimsight.errors import ModelError
from rimsight.inspection.tagger import load_tagger
from rimsight.model.archive import open_model
from rimsight.model.manifest import FORMAT_VERSION
from tests.support.hiding import blobs
from tests.support.models import rewritten
from tests.tagging.scenes import COLOURS, caption_of, fresh_scenes, scene


def test_fresh_pictures_get_their_tags_and_sentences(tag_model):
    inspector = Inspector.load(tag_model, threads=1)
    results = [(tags, inspector.inspect(pixels)) for tags, pixels in fresh_scenes()]
    assert {result.verdict for _, result in results} == {"not_judged"}
    assert np.mean([sorted(t.tag for t in result.tags) == tags for tags, result in results]) >= 0.9
    assert np.mean([result.caption == caption_of(tags) for tags, result in results]) >= 0.9
    for _, result in results:
        assert list(result.tags) == sorted(result.tags, key=lambda tag: -tag.score)


@pytest.mark.parametrize("shape", [(64, 80, 3), (300, 410, 3), (300, 40), (8, 8)])
def test_hidden_pixels_have_no_influence(tagger, shape):
    rng = np.random.default_rng(1)
    pixels, visible = rng.integers(0, 256, shape, np.uint8), blobs(shape, 0.4, rng)
    other = pixels.copy()
    other[~visible] = 255 - other[~visible]
    assert tagger.scores(pixels, visible) == tagger.scores(other, visible)


def test_a_hidden_disc_is_not_tagged(tagger):
    pixels = scene(["blue", "red"], np.random.default_rng(2))
    visible = np.ones(pixels.shape[:2], bool)
    left = (pixels[:, :40] == COLOURS["red"]).all(axis=2).any()
    visible[:, slice(0, 40) if left else slice(40, 80)] = False
    assert [tag.tag for tag in tagger(pixels, visible).tags] == ["blue"]


def test_one_visible_pixel_still_gives_finite_scores(tagger):
    visible = np.zeros((500, 500), bool)
    visible[7, 9] = True
    scores = tagger.scores(np.full((500, 500), 90, np.uint8), visible)
    assert list(scores) == list(COLOURS)
    assert np.isfinite(list(scores.values())).all()


def spoilt(tag_model, target, *precisions):
    def change(members):
        for precision in precisions:
            name, buffer = f"tagger/{precision}/scene_golden/outputs.npy", io.BytesIO()
            np.save(buffer, 2 * np.load(io.BytesIO(members[name])))
            members[name] = buffer.getvalue()

    return open_model(rewritten(tag_model, target, change))


def test_a_failed_golden_check_falls_back_to_float_and_then_refuses(tagger, tag_model, tmp_path):
    assert tagger.precision == "int8"
    with spoilt(tag_model, tmp_path / "a.rsm", "int8") as file:
        assert load_tagger(file, "cpu", 1).precision == "float"
    with (
        spoilt(tag_model, tmp_path / "b.rsm", "int8", "float") as file,
        pytest.raises(ModelError, match="golden"),
    ):
        load_tagger(file, "cpu", 1)


def test_tags_and_captions_need_no_torch(tag_model, scenes):
    code = (
        "import sys; from rimsight import Inspector;"
        "assert Inspector.load(sys.argv[1]).inspect(sys.argv[2]).caption;"
        "print(sorted({'torch', 'onnx', 'sklearn', 'rimsight_export'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tag_model, scenes / "1.png"]).strip() == b"[]"


def test_renaming_a_stored_field_needs_a_new_format(tag_model):
    with zipfile.ZipFile(tag_model) as archive:
        written = {name.replace("float/", "int8/") for name in archive.namelist()}
    listed = Path(__file__).with_name(f"format-{FORMAT_VERSION}-members.txt").read_text().split()
    assert sorted(written) == listed
