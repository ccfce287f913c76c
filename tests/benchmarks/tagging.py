"""Tags on Corel5K and the aluminium parts, captions on the demo's synthetic hubs, and the time they take.

    python -m tests.benchmarks.tagging DATA [--cache DIR] [--only RUN...] [--precision int8|both|float]

Every model is trained by `rimsight train-tags`, kept in the cache, and run by the Inspector on test/.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np

from rimsight import Inspector
from rimsight.inspection.decoding import load_picture
from rimsight.inspection.runtime import usable_cores
from rimsight.inspection.tagger import load_tagger
from rimsight.learning.extraction import on_all_cores
from rimsight.learning.tagging.fusion_fit import f1_of_means, precision_and_recall
from rimsight.model.archive import open_model
from rimsight.vision.levels import Levels
from rimsight.vision.segmentation import grid_blocks
from rimsight_export.demo.descriptions import DESCRIPTIONS
from rimsight_export.tagging.dataset import read_tagged, tag_matrix
from tests.benchmarks.timing import DEFAULT_CACHE, interleaved_ms, trained
from tests.support.hiding import blobs
from tests.tagging.captioned_hubs import hubs_of, names_only, write_table

COREL = {
    "default": (),
    "best": ("--preset", "best"),
    "fast": ("--preset", "fast"),
    "paper": ("--method", "paper"),
    "all-taggers": ("--taggers", "transfer,ranking,regression"),
}
MASKS = {
    "whole": None,
    "3 of 9 blocks": lambda shape, rng: ~np.isin(grid_blocks(shape, None, 3), rng.permutation(9)[:3]),
    "irregular third": lambda shape, rng: blobs(shape, 1 / 3, rng),
}


def tagger(cache, name, precision, source, *options):
    return trained(
        cache / f"tags-{name}-{precision}.rsm", "train-tags", source, "--precision", precision, *options
    )


def corel_model(data, cache, name, precision):
    return tagger(cache, name, precision, data / "corel5k/train.csv", "--count", 5, *COREL[name])


def given_by(model, sources, tags):
    inspector = Inspector.load(model, threads=1)
    results = on_all_cores(inspector.inspect, sources, "Tagging")
    assert all(result.verdict == "not_judged" for result in results)
    return tag_matrix([{tag.tag for tag in result.tags} for result in results], tags)


def truth(source):
    pictures = read_tagged(source)
    tags = sorted({tag for picture in pictures for tag in picture.tags})
    return [picture.path for picture in pictures], tags, tag_matrix([p.tags for p in pictures], tags)


def with_alpha(path, mask):
    """Hidden parts are painted black, and the mask is seeded by the picture's number."""
    pixels = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
    visible = mask(pixels.shape, np.random.default_rng(int(path.stem)))[..., np.newaxis]
    return np.dstack([pixels * visible, visible * np.uint8(255)])


def corel(arguments, name):
    model = corel_model(arguments.data, arguments.cache, name, arguments.precision)
    paths, tags, has = truth(arguments.data / "corel5k/test.csv")
    whole = None
    for hiding, mask in MASKS.items():
        given = given_by(model, [with_alpha(path, mask) if mask else path for path in paths], tags)
        (precision, recall), f1 = precision_and_recall(given, has), f1_of_means(given, has)
        whole = whole or f1
        print(
            f"Corel5K, {name}, {hiding}: P {100 * precision:.1f}, R {100 * recall:.1f}, "
            f"F1 {100 * f1:.1f} ({f1 / whole:.1%} of whole)",
            flush=True,
        )


def each_tagger(arguments):
    """Each one's five highest scores, before any fusion."""
    paths, tags, has = truth(arguments.data / "corel5k/test.csv")
    for name in ("all-taggers", "paper"):
        with open_model(corel_model(arguments.data, arguments.cache, name, arguments.precision)) as file:
            tagger = load_tagger(file, "cpu", 1)
        scores = [tagger.heads.scores(tagger.observer(load_picture(p, Levels()).pixels, None)) for p in paths]
        for each in scores[0]:
            tops = [{tagger.heads.tags[i] for i in np.argsort(score[each])[-5:]} for score in scores]
            f1 = f1_of_means(tag_matrix(tops, tags), has)
            print(f"Corel5K, {name} features, {each} alone: F1 {100 * f1:.1f}", flush=True)


def aluminium(arguments):
    model = tagger(arguments.cache, "aluminium", arguments.precision, arguments.data / "aluminium/train")
    paths, tags, has = truth(arguments.data / "aluminium/test")
    given = given_by(model, paths, tags)
    scores = 2 * (given & has).sum(axis=0) / (given.sum(axis=0) + has.sum(axis=0))
    each = ", ".join(f"{tag} {score:.3f}" for tag, score in zip(tags, scores, strict=True))
    print(f"Aluminium, {len(paths)} frames: macro F1 {scores.mean():.3f} ({each})", flush=True)


def captions(arguments):
    labels = (None, *DESCRIPTIONS)
    with tempfile.TemporaryDirectory() as folder:
        model = tagger(
            arguments.cache,
            "hubs",
            arguments.precision,
            write_table(Path(folder), hubs_of(labels, 40, seed=0)),
        )
    inspector = Inspector.load(model, threads=1)
    shown, jpegs = zip(*hubs_of(labels, 20, seed=1), strict=True)
    sentences = [result.caption for result in on_all_cores(inspector.inspect, jpegs, "Captioning")]
    right = np.mean(list(map(names_only, sentences, shown)))
    rng = np.random.default_rng(0)
    shuffled = np.mean([list(map(names_only, rng.permutation(sentences), shown)) for _ in range(20)])
    print(
        f"Captions, {len(shown)} held-out synthetic hubs: {right:.1%} name the right defect; "
        f"{shuffled:.1%} with shuffled pictures; chance is {1 / len(labels):.0%}. Such as {sentences[4]!r}",
        flush=True,
    )


def speed(arguments):
    """From a JPEG's bytes to a Result, for each Corel5K model in the cache and always the default."""
    corel_model(arguments.data, arguments.cache, "default", arguments.precision)
    models = {name: arguments.cache / f"tags-{name}-{arguments.precision}.rsm" for name in COREL}
    contenders = {name: Inspector.load(model).inspect for name, model in models.items() if model.exists()}
    jpegs = [path.read_bytes() for path in truth(arguments.data / "corel5k/test.csv")[0]]
    for name, ms in interleaved_ms(contenders, jpegs).items():
        print(f"Tagging against 4,500 pictures, {name}, {usable_cores()} cores: {ms:.1f} ms an image")


def main():
    others = {"taggers": each_tagger, "aluminium": aluminium, "captions": captions, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    parser.add_argument("--only", nargs="+", choices=[*COREL, *others], default=[*COREL, *others])
    parser.add_argument("--precision", choices=["int8", "both", "float"], default="both")
    arguments = parser.parse_args()
    for name in arguments.only:
        if name in COREL:
            corel(arguments, name)
        else:
            others[name](arguments)


if __name__ == "__main__":
    main()
