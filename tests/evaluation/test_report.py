import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from rimsight_export.evaluation.answers import collect_answers
from rimsight_export.evaluation.report.confusion import MOST_CLASS_COLUMNS, MOST_ROWS, OTHER, confusion_of
from rimsight_export.evaluation.report.feature_map import map_features
from rimsight_export.evaluation.report.sampling import balanced_sample
from rimsight_export.evaluation.report.trade_off import FITTED, sweep_gamma
from rimsight_export.evaluation.summary import summarise

# The report forbids scripts, so a page around it looks in.
PROBE = """<meta charset="utf-8"><iframe src="report.html" width="1200" onload="
const page = this.contentDocument;
document.querySelector('pre').textContent = [
  'broken pictures: ' + [...page.images].filter(image => !image.naturalWidth).length,
  'plots: ' + page.querySelectorAll('img.plot').length,
  'marquees: ' + page.querySelectorAll('marquee').length,
  'too wide: ' + (page.documentElement.scrollWidth > 1200),
  page.body.innerText,
].join('\\n')"></iframe><pre></pre>"""


@pytest.fixture
def report(evaluate, tmp_path):
    def write(model, data):
        assert evaluate(model, data, "--report", tmp_path / "report.html")[0] == 0
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


def probe_in_chromium(folder):
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    (folder / "probe.html").write_text(PROBE)
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--allow-file-access-from-files", "--dump-dom"]
    flags += [
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [chromium, *flags, f"--user-data-dir={folder / 'profile'}", (folder / "probe.html").as_uri()]
    page = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=60).stdout
    return page.partition("<pre>")[2]


def test_a_browser_shows_the_whole_report_with_names_as_text(report, model_path, hubs, data, tmp_path):
    (data / "block").rename(data / "划痕")
    shutil.copy(hubs / "train/scratch/0000.jpg", data / "grinning/<marquee>$x_{$.jpg")
    html = report(model_path, data)
    assert "<script" not in html
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', html))

    shown = probe_in_chromium(tmp_path)
    assert shown.startswith("broken pictures: 0\nplots: 2\nmarquees: 0\ntoo wide: false\n")
    assert "划痕" in shown
    assert "The model was trained on 1 of the 40 pictures" in shown
    assert "grinning/&lt;marquee&gt;$x_{$.jpg" in shown.partition("Worst mistakes")[2]
    for mistakes in shown.split("Not in the model, yet given a name"):
        confidences = [float(text) for text in re.findall(r"Confidence\n([\d.]+)%", mistakes)]
        assert confidences
        assert confidences == sorted(confidences, reverse=True)


def test_one_right_picture_makes_a_report_with_no_mistakes(report, model_path, hubs, tmp_path):
    (tmp_path / "data/block").mkdir(parents=True)
    shutil.copy(hubs / "train/block/0000.jpg", tmp_path / "data/block")
    html = report(model_path, tmp_path / "data")
    assert "got the right answer" in html
    assert "bounds 2.5% to 100.0%" in html


def test_a_report_of_nothing_readable_claims_nothing(report, model_path, tmp_path):
    (tmp_path / "data/weld").mkdir(parents=True)
    (tmp_path / "data/weld/empty.png").touch()
    html = report(model_path, tmp_path / "data")
    assert "weld/empty.png: the file is empty" in html
    assert "got the right answer" not in html


@pytest.mark.parametrize(
    ("model", "space", "from_rows", "means"),
    [("model_path", "traits", 3, 6), ("adapted_model", "examples", 0, 6), ("paper_model", "paper", 6, 0)],
)
def test_each_kind_of_recogniser_is_swept_and_mapped(request, data, model, space, from_rows, means):
    answers = collect_answers(request.getfixturevalue(model), data, "cpu")
    summary, curves = summarise(answers), sweep_gamma(answers)
    assert curves.gammas[FITTED] == answers.inspector.engine.recogniser.gamma
    assert (curves.gs[FITTED], curves.gu[FITTED]) == pytest.approx((summary.gs, summary.gu))
    assert curves.gs[0] > curves.gs[-1]

    feature_map = map_features(answers, answers.bases)
    assert feature_map.space == space
    assert sorted(mark.from_row for mark in feature_map.landmarks) == [False] * means + [True] * from_rows
    assert np.isfinite(feature_map.places).all()


def test_a_capped_sample_keeps_every_class(model_path, data):
    sample = balanced_sample(collect_answers(model_path, data, "cpu").named, 9)
    assert sorted(answer.sample.label for answer in sample) == sorted(path.name for path in data.iterdir())


def test_the_matrix_marks_unknown_as_right_only_for_a_class_not_in_the_model():
    matrix = confusion_of({"a": ["unknown", "b"], "z": ["a", "(error)"], "m": ["m"]}, {"a", "b", "m"})
    assert matrix.columns == ["a", "m", "b", "unknown", "(error)"]
    assert [cell.count for cell in matrix.rows["a"]] == [0, 0, 1, 1, 0]
    assert [[cell.right for cell in row].index(True) for row in matrix.rows.values()] == [0, 1, 3]


def test_the_matrix_of_many_classes_keeps_the_worst_and_all_their_pictures():
    labels = [f"c{number:03}" for number in range(500)]
    given = {label: [label, labels[n - 100] if n >= 450 else label] for n, label in enumerate(labels)}
    matrix = confusion_of(given, set(labels))
    assert list(matrix.rows) == labels[-MOST_ROWS:]
    assert matrix.columns[MOST_CLASS_COLUMNS:] == [OTHER, "unknown"]
    assert all(sum(cell.count for cell in row) == 2 for row in matrix.rows.values())
