"""What "Mark as good" gains in false rejects, and costs in escapes, on the tiles.

    python -m tests.benchmarks.harmless DATA [--cache DIR] [--split train] [--thresholds 1 0.2]

Findings are drawn at random and marked; then the rejects of all other tiles are judged again. A threshold
below 1, in units of the score, makes more false rejects. On train/, which is for tuning, the recogniser
first forgets the half of the defective tiles that is then judged.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from rimsight import Inspector
from rimsight.inspection.decoding import load_frame
from rimsight.inspection.inspector import Recognition
from rimsight.inspection.judging import Harmless, with_waivers
from rimsight.inspection.settings import Rule
from rimsight.learning.extraction import Sample, around_box, as_examples, measure
from rimsight.learning.knowledge import Knowledge
from rimsight.model import layout
from rimsight.model.archive import open_model
from rimsight.model.records import read_record
from rimsight.names import GOOD, HARMLESS
from tests.benchmarks.detection import masks_model
from tests.benchmarks.timing import DEFAULT_CACHE

LESSONS = ((1, 0), (3, 0), (10, 0), (0, 1), (10, 1))  # false findings and real defects that are marked


@dataclass(frozen=True)
class Finding:
    path: Path
    measured: tuple
    place: dict

    @property
    def kind(self):
        return self.path.parent.name

    @property
    def tile(self):
        return self.kind, self.path.name.split("_")[0]

    @property
    def is_on_defect(self):
        """A defective part may also fail by luck, for a finding elsewhere."""
        x, y, width, height = self.place["box"]
        masks = (self.path.parents[2] / "ground_truth" / self.kind).glob(f"{self.path.stem}*")
        return any((cv2.imread(str(mask), 0)[y : y + height, x : x + width] > 127).any() for mask in masks)


def is_held_out(name):
    return int(Path(name).name[4:7]) % 4 == 0


def rejects_of(inspector, paths, threshold):
    """The findings of each frame that fails."""
    detector = inspector.engine.detector
    logit = detector.thresholds.logit + 4 * np.log(threshold)
    detector = replace(detector, thresholds=replace(detector.thresholds, logit=float(logit)))
    extractors = {inspector.precision: inspector.engine.features}
    for path in paths:
        picture = load_frame(path, inspector.levels, None)
        if regions := detector.detect(picture).regions:
            yield [
                Finding(
                    path,
                    measure(around_box(detector, picture, each.box), extractors),
                    {
                        "box": each.box,
                        "extent_px": each.extent,
                        "score": detector.thresholds.score(each.peak),
                    },
                )
                for each in regions
            ]


def passing(knowledge, marked, rejects):
    """For each rule, which of the rejects pass after the lesson."""
    samples = [(Sample(each.path, each.path.name, HARMLESS), each.measured) for each in marked]
    recogniser = knowledge.with_examples(as_examples(samples, {"int8": None})["int8"]).fit().recogniser
    extents, scores = (tuple(each.place[key] for each in marked) for key in ("extent_px", "score"))

    def named(finding):
        (features,) = finding.measured[1]
        return Recognition(features, recogniser.name(features)).as_defect(**finding.place)

    frames = [list(map(named, findings)) for findings in rejects]
    return {
        name: np.array([all(d.waived for d in with_waivers(each, {HARMLESS: rule})) for each in frames])
        for name, rule in rules(extents, scores).items()
    }


def rules(extents, scores):
    return {
        "as shipped": Harmless(extents, scores),
        "plain rule": Rule(label=HARMLESS, least_area_px=1.5 * max(extents)),
    }


def report(knowledge, rejects, draws):
    false = [finding for findings in rejects for finding in findings if finding.kind == GOOD]
    real = [findings[0] for findings in rejects if findings[0].is_on_defect]
    bad = sum(findings[0].kind != GOOD for findings in rejects)
    print(f"  {len(rejects) - bad} false rejects with {len(false)} findings, {bad} true rejects")
    for false_count, real_count in LESSONS:
        if false_count > len(false):
            continue
        rows = {}
        for seed in range(draws):
            rng = np.random.default_rng(seed)
            mistaken = [real[at] for at in rng.permutation(len(real))[:real_count]]
            marked = [false[at] for at in rng.permutation(len(false))[:false_count]] + mistaken
            others = [each for each in rejects if each[0].tile not in {finding.tile for finding in marked}]
            kinds = np.array([each[0].kind for each in others])
            is_good, is_alike = kinds == GOOD, np.isin(kinds, [finding.kind for finding in mistaken])
            is_located = np.array([any(finding.is_on_defect for finding in each) for each in others])
            tiles, paths = {each.tile for each in marked if each.kind == GOOD}, {each.path for each in marked}
            own = [each for each in rejects if each[0].tile in tiles and each[0].path not in paths]
            for name, passes in passing(knowledge, marked, others + own).items():
                passes, again = passes[: len(others)], passes[len(others) :]
                counts = [passes[which].sum() for which in (is_good, is_alike, ~is_good & ~is_alike)]
                rows.setdefault(name, []).append(
                    [*counts, is_good.sum(), again.sum(), passes[is_located].sum(), len(own)]
                )
        for name, counts in rows.items():
            mean, worst = np.mean(counts, axis=0), np.max(counts, axis=0)
            print(
                f"  {false_count:2} false + {real_count} real, {name:12}: "
                f"{mean[4]:.1f} of {mean[6]:.1f} other exposures of the marked tiles and "
                f"{mean[0]:.1f} of {mean[3]:.0f} other false rejects go; escapes of the mistaken kind "
                f"{mean[1]:.1f} (at worst {worst[1]:.0f}), of others {mean[2]:.1f} ({worst[2]:.0f}); "
                f"{mean[5]:.1f} ({worst[5]:.0f}) of all these had a finding on the defect",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    parser.add_argument("--split", choices=("train", "test"), default="test")
    parser.add_argument("--thresholds", nargs="+", type=float, default=(1, 0.2))
    parser.add_argument("--draws", type=int, default=10)
    arguments = parser.parse_args()
    tiles = arguments.data / "tiles"
    model = masks_model(tiles, arguments.cache)
    inspector = Inspector.load(model, "cpu", threads=1)
    with open_model(model) as file:
        knowledge = read_record(file, layout.knowledge("int8"), Knowledge)
    paths = sorted((tiles / arguments.split).glob("*/*.jpg"))
    if arguments.split == "train":
        examples = knowledge.examples
        knowledge = replace(knowledge, examples=examples[~np.array(list(map(is_held_out, examples.names)))])
        paths = [path for path in paths if path.parent.name == GOOD or is_held_out(path)]
    for threshold in arguments.thresholds:
        print(f"Threshold {threshold:g}, mean of {arguments.draws} draws:")
        report(knowledge, list(rejects_of(inspector, paths, threshold)), arguments.draws)


if __name__ == "__main__":
    main()
