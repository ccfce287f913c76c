import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from rimsight import Inspector
from rimsight_export.demo.hubs import render_hub
from rimsight_export.frames.faults import paint_fault
from rimsight_export.frames.shots import part_numbers
from rimsight_export.frames.threshold import reject_threshold
from rimsight_export.presets import PRESETS


@pytest.mark.parametrize(("parts", "rate"), [(200, 0.02), (60, 0.05), (20, 0.01)])
def test_the_threshold_keeps_its_rate_on_new_good_parts(parts, rate):
    rng = np.random.default_rng(0)
    fresh = rng.gumbel(size=50_000)
    rates = [np.mean(fresh >= reject_threshold(rng.gumbel(size=parts), parts, rate)) for _ in range(200)]
    assert 0.4 * rate < np.mean(rates) < 1.5 * rate


def test_shots_of_one_part_share_a_number_whatever_their_exposure():
    rng = np.random.default_rng(0)
    parts = [cv2.resize(rng.normal(100, 15, (30, 30)), (200, 200)) for _ in range(40)]
    shots = [
        (gain * part + rng.normal(0, 2, part.shape)).astype(np.uint8)[shift:]
        for part in parts
        for gain, shift in ((0.5, 0), (1, 1), (1.4, 2))
    ]
    numbers = part_numbers(shots).reshape(-1, 3)
    assert (np.ptp(numbers, axis=1) == 0).all()
    assert len(set(numbers[:, 0])) == 40


@pytest.mark.parametrize("channels", [1, 3])
def test_a_synthetic_fault_changes_what_it_covers_and_cannot_hide_in_black(channels):
    rng = np.random.default_rng(0)
    surface = rng.normal(120, 4, (144, 144, channels)).astype(np.float32)
    for _ in range(30):
        painted, cover = paint_fault(surface, surface, rng)
        change = np.abs(painted - surface).max(axis=2)
        assert not cover.any() or change[cover > 0.5].mean() > max(4, 5 * change[cover == 0].mean())
        assert not paint_fault(0 * surface, 0 * surface, rng)[1].any()


@pytest.mark.slow
def test_good_parts_and_a_table_alone(rimsight, frame_data, tiny, tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS, "balanced", replace(PRESETS["balanced"], sketches=100))
    shutil.copytree(frame_data / "train/good", tmp_path / "data/Good")
    cv2.imwrite(str(tmp_path / "data/Good/misfire.png"), np.zeros((448, 448), np.uint8))
    arguments = ["--attributes", frame_data / "attributes.csv", "--steps", 40, "--false-rejects", "1 %"]
    finished = rimsight("train", tmp_path / "data", *tiny, *arguments, "--out", tmp_path / "m.rsm")
    assert "1.0% false rejects" in finished.err
    assert "extrapolated" in finished.err
    assert "misfire.png" in finished.err
    inspector = Inspector.load(tmp_path / "m.rsm")
    frame = render_hub(None, np.random.default_rng(1))[0]
    assert "black" in inspector.inspect(0 * frame).error
    assert inspector.inspect(frame).verdict == "pass"
    frame[200:260, 200:260] = np.kron(np.indices((10, 10)).sum(axis=0) % 2, np.full((6, 6), 255))[
        ..., np.newaxis
    ]
    result = inspector.inspect(frame)
    assert result.verdict == "fail"
    assert result.defects[0].basis in ("described", "unknown")


def test_with_no_good_parts_nothing_passes(rimsight, frame_data, tiny, tmp_path):
    shutil.copytree(frame_data / "train", tmp_path / "data", ignore=shutil.ignore_patterns("good"))
    arguments = ["--masks", frame_data / "ground_truth", "--steps", 20, "--out", tmp_path / "m.rsm"]
    assert "never says `pass`" in rimsight("train", tmp_path / "data", *tiny, *arguments).err
    lines = rimsight("inspect", tmp_path / "m.rsm", frame_data / "train/good", "--json").out.splitlines()
    results = [json.loads(line) for line in lines]
    assert "not_judged" in {result["verdict"] for result in results} <= {"not_judged", "fail"}
    assert {result["score"] for result in results} == {None}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "At least 5"), (["--method", "paper"], "whole frames"), (["--false-rejects", "2"], "2% or 0.02")],
)
def test_a_refusal_names_its_cause(rimsight, frame_data, tiny, tmp_path, arguments, cause):
    (tmp_path / "good").mkdir()
    for path in sorted((frame_data / "train/good").iterdir())[:3]:
        shutil.copy(path, tmp_path / "good")
    finished = rimsight("train", tmp_path, *tiny, "--out", tmp_path / "m.rsm", *arguments)
    assert finished.status == 2
    assert cause in finished.err
