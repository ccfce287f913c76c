import json

import cv2
import numpy as np
import pytest
from PIL import Image

from rimsight import InspectionSettings, Inspector
from rimsight.vision.occlusion import filled, resized_visible, without_glare
from rimsight_export.demo.hubs import render_hub
from tests.support.models import crops


def hub(label, seed=0):
    return render_hub(label, np.random.default_rng([555, seed]))


def hiding(shape, share):
    """A bar from the left edge, like a gripper's finger."""
    visible = np.ones(shape[:2], bool)
    visible[shape[0] // 3 :][: round(3 * share * shape[0]), : shape[1] // 3] = False
    return visible


def scribbled(pixels, visible):
    noise = np.random.default_rng(1).integers(0, 256, pixels.shape, np.uint8)
    return np.where(visible[..., np.newaxis], pixels, noise)


def findings(result):
    return result.model_dump(include={"verdict", "score", "defects", "visible", "error"})


@pytest.fixture(scope="module")
def judge(frame_model_path):
    return Inspector.load(frame_model_path)


@pytest.mark.parametrize("size", [(20, 30), (64, 48), (150, 170)])
def test_resizing_and_filling_ignore_what_is_hidden(size):
    rng = np.random.default_rng(0)
    pixels = rng.integers(100, 140, (48, 64, 3), np.uint8)
    visible = cv2.resize(rng.random((6, 8)), (64, 48)) > 0.4
    first, second = (filled(*resized_visible(p, visible, size)) for p in (pixels, scribbled(pixels, visible)))
    assert np.array_equal(first, second)
    assert 97 <= first.min() <= first.max() <= 143
    assert np.array_equal(filled(pixels, visible)[visible], pixels[visible])


@pytest.mark.parametrize("shape", [(200, 200, 3), (200, 200)])
def test_only_large_glare_is_hidden(shape):
    pixels = np.full(shape, 100, np.uint8)
    pixels[10:20, 10:20] = pixels[:, 180:183] = 255
    assert without_glare(pixels, None) is None
    pixels[80:140, 60:120] = 255
    visible = without_glare(pixels, None)
    assert not visible[80:140, 60:120].any()
    assert visible[:70].all()
    assert without_glare(np.full_like(pixels, 255), None) is None


def test_a_mask_and_alpha_hide_alike_whatever_lies_under_them(rimsight, model_path, tmp_path):
    [crop] = crops("scratch", 1)
    visible = hiding(crop.shape, 0.2)
    Image.fromarray(crop).save(tmp_path / "plain.png")
    Image.fromarray(visible).save(tmp_path / "mask.png")
    Image.fromarray(np.dstack([scribbled(crop, visible), visible * np.uint8(255)])).save(
        tmp_path / "alpha.png"
    )
    masked, transparent = (
        json.loads(rimsight("inspect", model_path, "--json", *arguments).out)
        for arguments in ([tmp_path / "plain.png", "--mask", tmp_path / "mask.png"], [tmp_path / "alpha.png"])
    )
    assert masked["defects"] == transparent["defects"] != []
    assert masked["visible"] == transparent["visible"] == pytest.approx(visible.mean(), abs=1e-4)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [(np.zeros((64, 64)), "nothing is visible"), (np.ones((9, 8)), "mask is 8 x 9"), (np.ones(3), "shape")],
)
def test_a_useless_mask_is_an_error(inspector, mask, cause):
    assert cause in inspector.inspect(np.zeros((64, 64), np.uint8), mask=mask).error


def test_a_slightly_hidden_part_is_judged_on_what_is_visible(judge):
    frames = [hub(None, seed)[0] for seed in range(10)]
    visible = hiding(frames[0].shape, 0.03)
    results = [judge.inspect(scribbled(frame, visible), mask=visible) for frame in frames]
    assert sum(result.verdict == "pass" for result in results) >= 8
    assert findings(results[0]) == findings(judge.inspect(frames[0], mask=visible))
    assert judge.inspect(scribbled(frames[0], visible)).verdict == "fail"


def test_a_plain_defect_that_touches_a_mask_still_fails(judge):
    hubs = [hub("scratch", seed) for seed in range(16)]
    # A faint one may be missed, and which are faint differs with the CPU that trained the model.
    for frame, mask in sorted(hubs, key=lambda each: judge.inspect(each[0]).score)[-3:]:
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        visible = np.ones_like(mask)
        visible[y : y + height, x + width : x + width + 30] = False
        assert judge.inspect(frame, mask=visible).verdict == "fail"


def test_a_part_that_is_hidden_past_the_limit_never_passes(judge, frame_model_path):
    frame = hub(None)[0]
    visible = hiding(frame.shape, 0.07)
    result = judge.inspect(frame, mask=visible)
    assert (result.verdict, result.score) == ("error", None)
    assert "hidden" in result.error
    assert result.visible == pytest.approx(0.93, abs=0.005)
    lenient = Inspector.load(frame_model_path, settings=InspectionSettings(most_hidden=0.1))
    assert lenient.inspect(frame, mask=visible).verdict != "error"


def test_the_limit_is_a_share_of_the_region_of_interest(frame_model_path, tmp_path):
    frame = hub(None)[0]
    roi = np.zeros(frame.shape[:2], bool)
    roi[200:300, 250:350] = True
    Image.fromarray(roi).save(tmp_path / "roi.png")
    judge = Inspector.load(frame_model_path, settings=InspectionSettings(roi=tmp_path / "roi.png"))
    assert judge.inspect(frame, mask=hiding(frame.shape, 0.2)).visible == 1
    visible = np.ones_like(roi)
    visible[200:230, 250:280] = False
    assert "9.0% of the inspected area" in judge.inspect(frame, mask=visible).error


def test_a_small_saturated_defect_still_fails_with_glare_masked(frame_model_path):
    judge = Inspector.load(frame_model_path, settings=InspectionSettings(mask_glare=True))
    for radius in (7, 45):
        frame, mask = hub("scratch")
        y, x = np.argwhere(mask)[mask.sum() // 2]
        clean = cv2.inpaint(frame, cv2.dilate(mask.astype(np.uint8), np.ones((7, 7))), 3, cv2.INPAINT_NS)
        assert judge.inspect(clean).verdict == "pass"
        result = judge.inspect(cv2.circle(clean, (int(x), int(y)), radius, (255, 255, 255), cv2.FILLED))
        assert (result.verdict, result.visible) == ("fail", 1)


def test_teaching_sees_nothing_under_the_mask(rimsight, model_path, tmp_path):
    [crop] = crops("dust", 1)
    visible = hiding(crop.shape, 0.2)
    Image.fromarray(visible).save(tmp_path / "mask.png")
    for name, pixels in (("plain", crop), ("scribbled", scribbled(crop, visible))):
        (tmp_path / name / "dust").mkdir(parents=True)
        Image.fromarray(pixels).save(tmp_path / name / "dust/a.png")
        options = "--examples", tmp_path / name, "--mask", tmp_path / "mask.png"
        assert rimsight("teach", model_path, *options, "--out", tmp_path / f"{name}.rsm").status == 0
    assert (tmp_path / "plain.rsm").read_bytes() == (tmp_path / "scribbled.rsm").read_bytes()
