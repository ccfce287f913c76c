import json
import shutil
import subprocess
import sys

import pytest

from rimsight.inspection.picture_files import pictures_under


@pytest.fixture
def few_frames(frame_data, tmp_path):
    """Two training frames of each class, and a good part's file that is broken."""
    for folder in (frame_data / "train").iterdir():
        (tmp_path / "data" / folder.name).mkdir(parents=True)
        for picture in pictures_under(folder)[:2]:
            shutil.copy(picture, tmp_path / "data" / folder.name)
    (tmp_path / "data/good/broken.png").write_bytes(b"\x89PNG")
    return tmp_path / "data"


def test_a_frame_model_gets_an_acceptance_report(
    evaluate, frame_model_path, frame_data, few_frames, tmp_path
):
    options = "--masks", frame_data / "ground_truth", "--json", "--report", tmp_path / "report.html"
    status, out, err = evaluate(frame_model_path, few_frames, *options)
    figures, pictures = json.loads(out), len(pictures_under(few_frames))
    assert status == 0
    assert (figures["false_rejects"]["total"], figures["escapes"]["total"]) == (3, pictures - 3)
    assert figures["escapes"]["value"] < 0.5 < figures["located"]["value"]
    assert "good/broken.png" in figures["falsely_rejected"]
    assert f"trained on {pictures - 1} of the {pictures} pictures" in err
    assert 'id="roc"' in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_defective_frames_alone_are_evaluated_without_the_export_extra(frame_model_path, few_frames):
    shutil.rmtree(few_frames / "good")
    script = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys('torch timm onnx ot sklearn matplotlib jinja2 yaml'.split()))\n"
        "from rimsight.cli.main import main\n"
        "main()"
    )
    command = [sys.executable, "-c", script, "evaluate", frame_model_path, few_frames, "--json"]
    figures = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert figures["escapes"]["total"] == len(pictures_under(few_frames))
    assert figures["false_rejects"] is figures["located"] is None


def test_masks_are_refused_for_a_crop_model(evaluate, model_path, seen_data, tmp_path):
    status, out, err = evaluate(model_path, seen_data, "--masks", tmp_path)
    assert (status, out) == (2, "")
    assert "Leave out --masks" in err
