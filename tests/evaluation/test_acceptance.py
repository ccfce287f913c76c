import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

from rimsight.inspection.result import Defect, ModelIdentity, Result
from rimsight.vision.levels import Levels
from rimsight_export.evaluation.acceptance.figures import acceptance
from rimsight_export.evaluation.acceptance.overlap import count_matches
from rimsight_export.evaluation.acceptance.roc import roc_of
from rimsight_export.evaluation.acceptance.summary import summarise_trial
from rimsight_export.evaluation.acceptance.text import acceptance_text
from rimsight_export.evaluation.acceptance.trial import Trial
from rimsight_export.evaluation.heading import Heading
from rimsight_export.evaluation.report.acceptance_report import write_acceptance_report
from rimsight_export.evaluation.report.marked_picture import FOUND_COLOUR, TRUE_COLOUR
from rimsight_export.frames.labelled import LabelledFrame, TrueRegion

MODEL = ModelIdentity(name="hub", version=1, sha256="0" * 64)
SPECK = TrueRegion("dent", (10, 10, 5, 5), np.ones((5, 5), bool), exact=False)
DIAGONAL = TrueRegion("crack", (0, 0, 100, 100), np.eye(100, dtype=bool), exact=True)


def part(label, verdict, score=None, regions=(), found=()):
    defects = [Defect(label=name, basis="seen", confidence=0.9, box=box) for name, box in found]
    error = "the frame is black" if verdict == "error" else None
    result = Result(verdict=verdict, score=score, error=error, defects=defects, model=MODEL, timing_ms={})
    return label, tuple(regions), result


def trial_of(parts, folder=Path()):
    frames = [
        LabelledFrame(folder / f"{number}.png", f"<{number}>", label, regions)
        for number, (label, regions, _) in enumerate(parts)
    ]
    results, digests = [result for *_, result in parts], [frame.name for frame in frames]
    heading = Heading(
        model=MODEL,
        method="default",
        precision="int8",
        provider="cpu",
        data=str(folder),
        pictures=len(frames),
    )
    return Trial(heading, Levels(), {"<1>"}, frames, results, digests)


def figures_of(parts):
    trial = trial_of(parts)
    return acceptance(trial.frames, trial.results)


def counts(*shares):
    return [share and (share.count, share.total) for share in shares]


GOOD = [
    part("good", "pass", 0.2),
    part("good", "pass", 0.6),
    part("good", "fail", 1.5, found=[("dent", (40, 40, 9, 9))]),
    part("good", "error"),
]
DEFECTIVE = [
    part("dent", "pass", 0.4, [SPECK]),
    part("dent", "fail", 2, [SPECK], [("dent", (10, 10, 6, 6)), ("dent", (9, 9, 6, 6))]),
    part("crack", "fail", 3, [DIAGONAL], [("crack", (70, 0, 20, 20))]),
    part("crack", "fail", 4, [DIAGONAL], [("dent", (0, 0, 100, 100))]),
    part("crack", "fail", 5, found=[("crack", (0, 0, 9, 9))]),
    part("crack", "error", regions=[DIAGONAL]),
]


def test_an_error_is_a_false_reject_and_never_an_escape():
    figures = figures_of(GOOD + DEFECTIVE)
    assert counts(figures.escapes, figures.false_rejects) == [(1, 6), (2, 4)]
    assert (figures.escaped, figures.falsely_rejected) == (["<4>"], ["<2>", "<3>"])
    assert [error.picture for error in figures.errors] == ["<3>", "<9>"]
    assert figures.good == {"pass": 2, "fail": 1, "error": 1}
    assert figures.roc.auroc == pytest.approx((1 + 4 * 3 + 3.5) / 24)


def test_a_box_must_touch_the_mask_and_not_just_its_box():
    figures = figures_of(DEFECTIVE)
    assert counts(figures.located, figures.named) == [(2, 3), (3, 4)]


def test_recall_by_class_and_size():
    figures = figures_of(DEFECTIVE)
    crack = figures.classes["crack"]
    assert counts(crack.caught, crack.located, crack.named) == [(4, 4), (1, 2), (2, 3)]
    by_size = {name: counts(group.caught) for name, group in figures.sizes.items()}
    assert by_size == {"under 100 px": [(1, 2)], "100 to 999 px": [(3, 3)]}


def test_regions_match_one_to_one_within_a_class_and_unmarked_frames_are_left_out():
    regions = figures_of(GOOD + DEFECTIVE).regions
    assert counts(regions["dent"].precision, regions["dent"].recall) == [(1, 4), (1, 2)]
    assert counts(regions["crack"].precision, regions["crack"].recall) == [(0, 1), (0, 3)]


def test_matching_finds_the_most_pairs_down_to_an_iou_of_three_tenths():
    assert count_matches([(3, 0, 10, 1), (0, 0, 4, 1)], [(0, 0, 10, 1), (8, 0, 10, 1)]) == 2
    assert [count_matches([(0, 0, width, 1)], [(0, 0, 100, 1)]) for width in (29, 30)] == [0, 1]


def test_among_several_classes_the_name_must_fit_the_region_that_was_found():
    parts = [
        part("crack", "fail", 2, [DIAGONAL, SPECK], [(name, (14, 10, 1, 1))]) for name in ("dent", "crack")
    ]
    assert [figures_of([one]).named.count for one in parts] == [1, 0]


@pytest.mark.parametrize("seed", range(5))
def test_the_roc_agrees_with_counting(seed):
    rng = np.random.default_rng(seed)
    good, defective = rng.normal(0, 1, 60).round(1), rng.normal(1.5, 1, 25).round(1)
    roc = roc_of(good, defective)
    assert roc.auroc == pytest.approx((np.sign(defective[:, None] - good).mean() + 1) / 2)
    assert roc.caught_at_5_percent == pytest.approx((defective > np.sort(good)[-4]).mean())


def test_not_judged_flatters_neither_figure():
    parts = [part("good", "not_judged"), part("dent", "not_judged"), part("dent", "fail")]
    summary = summarise_trial(trial_of(parts))
    assert counts(summary.escapes, summary.false_rejects, summary.roc) == [(1, 2), (1, 1), None]
    assert "said not_judged (2)" in summary.warnings[-1]


@pytest.mark.parametrize(
    ("parts", "sections"),
    [
        (GOOD, ["verdicts", "false-rejects"]),
        (DEFECTIVE, ["verdicts", "recall", "regions", "escapes"]),
        ([part("dent", "not_judged"), part("dent", "fail")], ["verdicts", "recall", "escapes"]),
    ],
)
def test_one_kind_of_part_gives_the_figures_that_it_can(tmp_path, parts, sections):
    summary = summarise_trial(trial := trial_of(parts, tmp_path))
    assert json.loads(summary.model_dump_json())["roc"] is None
    assert "AUROC n/a" in acceptance_text(summary)
    write_acceptance_report(tmp_path / "report.html", trial, summary)
    assert re.findall('<section id="(.*?)"', (tmp_path / "report.html").read_text("utf-8")) == sections


def test_the_report_draws_true_and_found_regions_on_the_mistakes(tmp_path):
    summary = summarise_trial(trial := trial_of(GOOD + DEFECTIVE, tmp_path))
    for number in (2, 4):
        Image.new("L", (100, 100)).save(tmp_path / f"{number}.png")
    write_acceptance_report(tmp_path / "report.html", trial, summary)
    html = (tmp_path / "report.html").read_text("utf-8")
    for expected in (
        "trained on 1 of the 10",
        "independent parts",
        "&lt;3&gt;: the frame is black",
        "svg+xml",
    ):
        assert expected in html
    pictures = re.findall('jpeg;base64,(.*?)"', html)
    for uri, colour, centre in zip(pictures, (TRUE_COLOUR, FOUND_COLOUR), (12.5, 44.5), strict=True):
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(uri))), int)
        drawn = np.argwhere(np.abs(pixels - ImageColor.getrgb(colour)).max(axis=2) < 80)
        assert drawn.mean(axis=0) * 100 / len(pixels) == pytest.approx([centre, centre], abs=1)
