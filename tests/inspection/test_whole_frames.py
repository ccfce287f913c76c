import json

import cv2
import numpy as np
import pytest

from rimsight import InspectionSettings, Inspector, limits
from rimsight.errors import ConfigError
from rimsight.inspection.settings import Rule
from rimsight.vision.tiling import TILE
from rimsight_export.demo.defects import DESCRIBED, SEEN
from rimsight_export.demo.hubs import render_hub
from tests.support.processes import Station
from tests.support.waiting import wait_until


def hub(label, seed=0):
    return render_hub(label, np.random.default_rng([555, seed]))


def touches(box, mask):
    x, y, width, height = box
    return mask[y : y + height, x : x + width].any()


def saved(path, pixels):
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(path), pixels[..., ::-1] if pixels.ndim == 3 else pixels)
    return path


@pytest.fixture(scope="module")
def judge(frame_model_path):
    return Inspector.load(frame_model_path)


@pytest.fixture(scope="module")
def scratched(judge):
    """A hub whose one defect is plain and confidently named, and its mask."""
    for seed in range(20):
        frame, mask = hub("scratch", seed)
        found = [(d.label, d.confidence > 0.9, d.score > 1.4) for d in judge.inspect(frame).defects]
        if found == [("scratch", True, True)]:
            return frame, mask
    pytest.fail("no scratch was named")


def test_good_hubs_pass(judge):
    results = [judge.inspect(hub(None, seed)[0]) for seed in range(30)]
    passed = [result for result in results if result.verdict == "pass"]
    assert len(passed) >= 27
    assert all(0 < result.score < 1 and not result.defects for result in passed)


def test_defects_are_found_where_they_are_and_named(judge):
    cases = [(label, *hub(label, seed)) for label in SEEN for seed in range(4)]
    caught = [
        (label, mask, r) for label, frame, mask in cases if (r := judge.inspect(frame)).verdict == "fail"
    ]
    assert len(caught) >= 0.8 * len(cases)
    assert all(r.score >= 1 and r.score == r.defects[0].score for *_, r in caught)
    assert np.mean([touches(r.defects[0].box, mask) for _, mask, r in caught]) >= 0.9
    assert np.mean([r.defects[0].label == label for label, _, r in caught]) >= 0.75


def test_types_that_were_never_trained_on_are_caught(judge):
    verdicts = [judge.inspect(hub(label, seed)[0]).verdict for label in DESCRIBED for seed in range(4)]
    assert verdicts.count("fail") >= 8


def test_types_that_were_only_described_are_named(judge):
    results = [(label, judge.inspect(hub(label, seed)[0])) for label in DESCRIBED for seed in range(10)]
    caught = [(label, result.defects[0]) for label, result in results if result.defects]
    assert np.mean([(defect.label, defect.basis) == (label, "described") for label, defect in caught]) >= 0.5


def test_a_foreign_object_fails_on_novelty_alone(judge):
    frame = hub(None)[0]
    frame[150:300, 150:300] = np.kron(
        np.random.default_rng(0).integers(0, 2, (25, 25, 3)), np.full((6, 6, 1), 255)
    )
    detector = judge.engine.detector
    maps = detector.network(cv2.resize(frame, (304, 304)))
    maps[0] = -10
    assert detector.heat(maps).max() > detector.thresholds.logit


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda frame: frame // 30, "black"),
        (lambda frame: cv2.convertScaleAbs(frame, alpha=8), "saturated"),
        (lambda frame: cv2.GaussianBlur(frame, (0, 0), 6), "blurred"),
        (lambda frame: np.random.default_rng(0).normal(60, 3, frame.shape).astype(np.uint8), "no part"),
        (lambda frame: frame[:300], "too small"),
    ],
)
def test_a_frame_that_cannot_be_judged_is_an_error(judge, spoil, cause):
    result = judge.inspect(spoil(hub(None)[0]))
    assert (result.verdict, result.score) == ("error", None)
    assert cause in result.error


def test_a_dark_16_bit_frame_is_not_judged_as_one_of_fewer_bits(judge, frame_model_path):
    frame = hub(None)[0].astype(np.uint16)
    assert judge.inspect(frame * 257).verdict == "pass"
    assert [judge.inspect(frame * gain).verdict for gain in (1, 4, 16)] == ["error"] * 3
    told = Inspector.load(frame_model_path, settings=InspectionSettings(bit_depth=12))
    assert told.inspect(frame * 16).verdict == "pass"
    assert "black" in told.inspect(frame).error


def test_an_area_rule_judges_the_extent(judge, frame_model_path, scratched):
    (defect,) = judge.inspect(scratched[0]).defects
    assert defect.area_px < defect.extent_px < scratched[1].size / 10
    for limit, verdict in ((defect.area_px + 1, "fail"), (defect.extent_px + 1, "pass")):
        settings = InspectionSettings(rules=(Rule(label="scratch", least_area_px=limit),))
        assert Inspector.load(frame_model_path, settings=settings).inspect(scratched[0]).verdict == verdict


@pytest.mark.parametrize("gain", [0.6, 1.15])
def test_a_change_of_exposure_changes_no_verdict(judge, scratched, gain):
    assert judge.inspect(cv2.convertScaleAbs(scratched[0], alpha=gain)).verdict == "fail"
    assert judge.inspect(cv2.convertScaleAbs(hub(None)[0], alpha=gain)).verdict == "pass"


def test_a_defect_across_a_seam_is_one_defect(judge, scratched):
    frame, mask = scratched
    width = 2 * round(0.75 * TILE / judge.manifest.detector.scale)  # two tiles, which meet in the middle
    left = width // 2 - round(np.nonzero(mask)[1].mean())
    padding = [(0, 0), (left, width - left - frame.shape[1])]
    wide = np.pad(hub(None)[0], [*padding, (0, 0)], "wrap")
    wide[:, left : left + frame.shape[1]] = frame
    on_it = [d for d in judge.inspect(wide).defects if touches(d.box, np.pad(mask, padding))]
    assert len(on_it) == 1
    assert on_it[0].box[0] < width // 2 < on_it[0].box[0] + on_it[0].box[2]


def test_masks_choose_what_is_inspected(frame_model_path, scratched, tmp_path):
    frame, mask = scratched
    around = saved(tmp_path / "m.png", cv2.dilate(mask.astype(np.uint8), np.ones((41, 41))))
    only, without = (
        Inspector.load(frame_model_path, settings=InspectionSettings(**{key: around}))
        for key in ("roi", "ignore")
    )
    assert (only.inspect(frame).verdict, without.inspect(frame).verdict) == ("fail", "pass")
    assert "its mask is" in without.inspect(frame[:400]).error
    with pytest.raises(ConfigError, match="nothing is left"):
        Inspector.load(frame_model_path, settings=InspectionSettings(roi=around, ignore=around))


@pytest.mark.parametrize(("level", "cause"), [(0, "area is black"), (255, "area is saturated")])
def test_a_covered_region_of_interest_is_an_error(frame_model_path, tmp_path, level, cause):
    layer = np.zeros((448, 448, 4), np.uint8)
    layer[200:240, 200:240, 3] = 255
    cv2.imwrite(str(tmp_path / "roi.png"), layer)
    frame = hub(None)[0]
    frame[160:280, 160:280] = level
    result = Inspector.load(frame_model_path, settings=InspectionSettings(roi=tmp_path / "roi.png")).inspect(
        frame
    )
    assert cause in result.error


def test_a_stream_of_good_parts_has_nothing_to_discover(rimsight, frame_model_path, tmp_path):
    saved(tmp_path / "line" / "a.png", hub(None)[0])
    finished = rimsight("discover", frame_model_path, tmp_path / "line", "--out", tmp_path / "found")
    assert (finished.status, finished.out) == (0, "")


def test_teach_and_discover_look_only_where_the_masks_allow(rimsight, judge, frame_model_path, tmp_path):
    frame, mask = next(
        case
        for case in (hub(label, seed) for seed in range(10) for label in DESCRIBED)
        if [(d.basis != "seen", touches(d.box, case[1])) for d in judge.inspect(case[0]).defects]
        == [(True, True)]
    )
    (tmp_path / "line").mkdir()
    saved(tmp_path / "line" / "new" / "a.png", frame)
    around = saved(tmp_path / "m.png", cv2.dilate(mask.astype(np.uint8), np.ones((61, 61))))
    discover = ["discover", frame_model_path, tmp_path / "line", "--out", tmp_path / "found"]
    teach = ["teach", frame_model_path, "--out", tmp_path / "m.rsm"]
    assert "nothing to confirm" in rimsight(*discover, "--ignore", around).err
    assert "finds no defect" in rimsight(*teach, "--examples", tmp_path / "line", "--ignore", around).err

    assert "--roi" in rimsight(*discover, "--roi", around).err
    answers = tmp_path / "found" / "answers.csv"
    answers.write_text("group,label\n1,new\n")
    assert "the same ones as discover" in rimsight(*teach, "--answers", answers).err
    assert "New class: new" in rimsight(*teach, "--answers", answers, "--roi", around).err


def test_a_crop_model_refuses_frame_settings(rimsight, model_path, pictures, tmp_path):
    finished = rimsight("discover", model_path, pictures[0].parent, "--out", tmp_path, "--roi", pictures[0])
    assert "whole frames" in finished.err
    with pytest.raises(ConfigError, match="whole frames"):
        Inspector.load(model_path, settings=InspectionSettings(mm_per_pixel=0.1))


def test_defects_past_the_limit_cannot_be_waived(frame_model_path, scratched, monkeypatch):
    rules = (Rule(label="scratch", most_count=9, least_confidence=0.5),)
    lenient = Inspector.load(frame_model_path, settings=InspectionSettings(rules=rules))
    monkeypatch.setattr(limits, "DEFECTS", 1)
    result = lenient.inspect(np.hstack([scratched[0]] * 2))
    assert (result.verdict, [defect.waived for defect in result.defects]) == ("fail", [True])


def test_a_station_waives_by_its_rules_and_keeps_the_defect(frame_model_path, scratched, tmp_path):
    with Station(tmp_path, frame_model_path, "--json") as station:
        saved(station.incoming / "a.png", scratched[0])
        station.start(inspection={"mm_per_pixel": 0.5, "rules": [{"label": "Scratch", "most_count": 1}]})
        wait_until(station.output, explain=station.log)
        result = json.loads(station.output())
    (defect,) = result["defects"]
    assert (result["verdict"], defect["waived"], defect["area_mm2"]) == ("pass", True, defect["area_px"] / 4)


def test_overlays_mark_the_defect_and_do_not_overwrite_each_other(
    rimsight, frame_model_path, scratched, tmp_path
):
    frame, mask = scratched
    saved(tmp_path / "a" / "part.png", frame)
    saved(tmp_path / "b" / "part.png", hub(None)[0])
    for _ in range(2):
        assert rimsight("inspect", frame_model_path, tmp_path, "--overlays", tmp_path / "drawn").status == 0
    assert len(list((tmp_path / "drawn").iterdir())) == 2
    change = cv2.absdiff(cv2.imread(str(tmp_path / "drawn/part.overlay.png"))[..., ::-1], frame)
    assert change[mask].mean() > 10 * change[~mask].mean()


def test_a_frame_model_is_taught_from_whole_frames(rimsight, frame_model_path, tmp_path):
    for seed in range(10, 16):
        saved(tmp_path / "dust" / f"{seed}.png", hub("dust", seed)[0])
    saved(tmp_path / "dust" / "clean.png", hub(None)[0])
    finished = rimsight("teach", frame_model_path, "--examples", tmp_path, "--out", tmp_path / "m.rsm")
    assert "clean.png: the model finds no defect" in finished.err
    taught = Inspector.load(tmp_path / "m.rsm")
    names = [d.label for seed in range(5) for d in taught.inspect(hub("dust", seed)[0]).defects[:1]]
    assert names.count("dust") >= 4
