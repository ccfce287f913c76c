import json
import shutil
import subprocess
import sys
from statistics import fmean, harmonic_mean

import cv2
import pytest

from rimsight import Inspector
from rimsight.inspection.decoding import load_samples
from rimsight_export.demo.dataset import DESCRIBED, SEEN


@pytest.fixture
def figures(evaluate, model_path):
    def run(data, model=model_path):
        status, out, err = evaluate(model, data, "--json")
        assert status == 0
        summary = json.loads(out)
        assert all(f"Warning: {warning}" in err for warning in summary["warnings"])
        return summary

    return run


def test_figures_follow_from_what_inspect_says(figures, model_path, data):
    summary, inspector = figures(data), Inspector.load(model_path)
    found = [(path.parent.name, inspector.inspect(path).defects[0]) for path in data.glob("*/*")]
    accuracy = {c: fmean(d.label == c for true, d in found if true == c) for c in (*SEEN, *DESCRIBED)}
    gs, gu = (fmean(accuracy[label] for label in labels) for labels in (SEEN, DESCRIBED))

    assert {label: row["accuracy"]["value"] for label, row in summary["classes"].items()} == accuracy
    assert [summary[key] for key in ("gs", "gu", "h")] == pytest.approx([gs, gu, harmonic_mean([gs, gu])])
    assert summary["accuracy"]["count"] == sum(true == defect.label for true, defect in found)
    assert summary["unknown"]["count"] == sum(defect.label == "unknown" for _, defect in found)
    assert set(summary["calibration"]) == {defect.basis for _, defect in found}
    for basis, row in summary["calibration"].items():
        confidence = fmean(defect.confidence for _, defect in found if defect.basis == basis)
        assert row["mean_confidence"] == pytest.approx(confidence, abs=1e-4)
    assert summary["warnings"] == []


def test_gu_and_h_are_null_with_no_unseen_pictures(figures, seen_data):
    summary = figures(seen_data)
    assert summary["gs"] > 0.8
    assert summary["gu"] is summary["h"] is None
    assert summary["untested_classes"] == sorted(DESCRIBED)


def test_adapted_classes_are_unseen(figures, adapted_model, seen_data):
    summary = figures(seen_data, adapted_model)
    assert summary["classes"]["scratch"]["basis"] == "adapted"
    assert summary["gu"] == pytest.approx(summary["classes"]["scratch"]["accuracy"]["value"])


def test_a_class_that_the_model_lacks_is_reported_apart(figures, adapted_model, data):
    summary = figures(data, adapted_model)
    assert sorted(summary["strangers"]) == sorted(DESCRIBED)
    assert summary["accuracy"]["total"] == 5 * len(SEEN)
    rightly_unknown = sum(row["unknown"]["count"] for row in summary["strangers"].values())
    assert summary["calibration"]["unknown"]["accuracy"]["count"] == rightly_unknown > 0


def test_a_misspelt_folder_is_named(figures, seen_data):
    (seen_data / "scratch").rename(seen_data / "Scrach")
    (seen_data / "oil_pollution").rename(seen_data / "Oil Pollution")
    (seen_data / "block").rename(seen_data / "weld")
    summary = figures(seen_data)
    assert {k: row["similar_class"] for k, row in summary["strangers"].items()} == {
        "scrach": "scratch",
        "weld": None,
    }
    assert "'scratch', rename it" in summary["warnings"][0]


def test_unreadable_pictures_are_named_and_wrong(figures, seen_data):
    for path in (seen_data / "block").iterdir():
        path.write_bytes(path.read_bytes()[:500])
    summary = figures(seen_data)
    block = summary["classes"]["block"]
    assert (block["accuracy"]["count"], block["accuracy"]["total"], block["errors"]) == (0, 5, 5)
    assert summary["accuracy"]["total"] == summary["pictures"] == 5 * len(SEEN)
    assert summary["gs"] <= 5 / 6 + 1e-9
    assert summary["errors"][0]["picture"] == "block/block-0.jpg"
    assert "truncated" in summary["warnings"][0]


def test_learnt_pictures_are_noticed_under_other_names_and_formats(figures, adapted_model, hubs, seen_data):
    pixels = load_samples(hubs / "train/block/0003.jpg")[0]
    cv2.imwrite(str(seen_data / "block/new.png"), pixels[..., ::-1])
    shutil.copy(hubs / "train/scratch/0001.jpg", seen_data / "scratch/new.jpg")
    summary = figures(seen_data, adapted_model)
    assert summary["overlap"] == [
        {"picture": "block/new.png", "learnt_as": "block/0003.jpg", "use": "trained"},
        {"picture": "scratch/new.jpg", "learnt_as": "scratch/0001.jpg", "use": "adapted"},
    ]
    assert len(summary["warnings"]) == 2


def test_copies_within_the_data_are_noticed(figures, seen_data):
    shutil.copy(seen_data / "block/block-0.jpg", seen_data / "block/copy.jpg")
    summary = figures(seen_data)
    assert summary["repeats"] == len(summary["warnings"]) == 1


def test_only_the_report_needs_the_export_extra(model_path, seen_data):
    script = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys('torch timm onnx ot sklearn matplotlib jinja2'.split()))\n"
        "from rimsight.cli.main import main\n"
        "main()"
    )
    command = [sys.executable, "-c", script, "evaluate", model_path, seen_data]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "oil_pollution" in table
    assert table.endswith("GU n/a   H n/a\n")
    refusal = subprocess.run([*command, "--report", seen_data / "r.html"], capture_output=True, text=True)
    assert (refusal.returncode, refusal.stdout) == (2, "")
    assert "'export' extra" in refusal.stderr


@pytest.mark.parametrize("name", ["folder.html", "model.rsm", "model.rsm/report.html"])
def test_a_bad_report_path_is_refused_before_the_model_is_read(evaluate, tmp_path, name):
    (tmp_path / "folder.html").mkdir()
    (tmp_path / "model.rsm").write_text("precious")
    status, out, err = evaluate(tmp_path / "missing.rsm", tmp_path / "missing", "--report", tmp_path / name)
    assert (status, out) == (2, "")
    assert err.startswith(f"Error: {tmp_path / name} ")
    assert (tmp_path / "model.rsm").read_text() == "precious"
