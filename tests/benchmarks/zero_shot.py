"""Zero-shot naming on the steel crops, beside the hub paper's rungs.

    python -m tests.benchmarks.zero_shot DATA [--cache DIR] [--preset NAME] [--no-paper]

DATA holds steel/ and tiles/. Features come from the product's int8 graph, calibrated on tiles/ so that no
unseen class has a say in it, and are cached. Everything after that is the code of train, teach and discover.
"""

import argparse
import json
import pickle
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from rimsight.inspection.decoding import load_picture
from rimsight.inspection.features import FeatureExtractor
from rimsight.inspection.picture_files import pictures_under
from rimsight.learning.attribute_table import AttributeTable, read_attribute_table
from rimsight.learning.class_folders import read_class_folders
from rimsight.learning.discovery import find_groups
from rimsight.learning.examples import GROUP_TRUST
from rimsight.learning.extraction import extract, samples_of_classes, whole_picture
from rimsight.learning.knowledge import Knowledge
from rimsight.vision.levels import Levels
from rimsight_export.describing.attribute_map import fit_attribute_map
from rimsight_export.evaluation.calibration_error import expected_calibration_error
from rimsight_export.evaluation.metrics import generalised_scores
from rimsight_export.presets import DEFAULT_PRESET, PRESETS

SETTINGS = ("described", "adapted", "confirmed")
SKEWED = ("adapted, one class absent", "adapted, 10 to 1")


def cached_features(data, cache, preset_name):
    path = cache / f"steel-{preset_name}.pickle"
    if not path.exists():
        from rimsight_export.backbone import load_trunk
        from rimsight_export.describing.sketches import draw_sketches
        from rimsight_export.graphs import export_backbone
        from rimsight_export.heads import learn_words

        preset = PRESETS[preset_name]
        tiles = [load_picture(p, Levels()).pixels for p in pictures_under(data / "tiles/train")[::14]]
        graph = export_backbone(load_trunk(preset, None), preset, tiles, seed=0)["int8"]
        extractor = FeatureExtractor(graph, preset.section(), threads=1)
        found = {"traits": learn_words(extractor, draw_sketches(preset.sketches, 0), "int8").trait_weights}
        for part in ("train", "pool", "test"):
            samples = samples_of_classes(data / "steel" / part, read_class_folders(data / "steel" / part))
            found[part] = extract(samples, {"int8": extractor}, whole_picture(Levels(), extractor))["int8"]
        cache.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(found))
    return pickle.loads(path.read_bytes())


def of_classes(examples, classes):
    return examples[np.isin(examples.labels, classes)]


def trained(found, table, seen, rows):
    table = AttributeTable(table.attributes, tuple(rows), table.rows[[table.classes.index(c) for c in rows]])
    examples = of_classes(found["train"], seen)
    return Knowledge(examples, fit_attribute_map(found["traits"], examples, table).table)


def anonymous(pool):
    """Shuffled, renamed and unlabelled; and the true labels, for whoever confirms a picture."""
    pool = pool[np.random.default_rng(0).permutation(len(pool))]
    return replace(pool, labels=np.full(len(pool), ""), names=np.arange(len(pool)).astype(str)), pool.labels


def confirmed(knowledge, pool, questions):
    """The model picks the pictures; each answer labels its group, as `teach --answers` does."""
    stream, truth = anonymous(pool)
    for group in find_groups(knowledge.fit().recogniser, stream, questions):
        rows = np.array(group.pictures, int)
        trust = np.where(rows == rows[0], 1, GROUP_TRUST).astype(np.float32)
        leader = np.full(len(rows), rows[0])
        answered = replace(stream[rows], labels=truth[leader], trust=trust, groups=stream.digests[leader])
        knowledge = knowledge.with_examples(answered)
    return knowledge


def ten_to_one(pool, unseen, rare):
    """The rare class keeps a tenth as many pictures as the commonest other unseen class."""
    most = max(np.sum(pool.labels == label) for label in unseen if label != rare)
    is_rare = pool.labels == rare
    return pool[~is_rare | (np.cumsum(is_rare) <= round(most / 10))]


def named(knowledge, test):
    recogniser = knowledge.fit().recogniser
    return [recogniser.name(features) for features in test.features]


def run_split(found, table, classes, numbered_unseen):
    number, unseen = numbered_unseen
    seen = [label for label in classes if label not in unseen]
    pool, test = of_classes(found["pool"], classes), of_classes(found["test"], classes)
    odd_one = unseen[number % len(unseen)]
    with threadpool_limits(1):
        base = trained(found, table, seen, classes)
        models = {
            "described": base,
            "adapted": base.adapted_to(anonymous(pool)[0]),
            "confirmed": confirmed(base, pool, 2 * len(unseen)),
            SKEWED[0]: base.adapted_to(anonymous(pool[pool.labels != odd_one])[0]),
            SKEWED[1]: base.adapted_to(anonymous(ten_to_one(pool, unseen, odd_one))[0]),
        }
        namings = {setting: named(knowledge, test) for setting, knowledge in models.items()}
        stranger = named(
            trained(found, table, seen, [c for c in classes if c != odd_one]), of_classes(test, odd_one)
        )
    scores = {
        s: generalised_scores(test.labels, np.array([n.label for n in ns]), unseen)
        for s, ns in namings.items()
    }
    calls = [
        (n.basis, label in seen, n.confidence, n.label == label)
        for setting in ("described", "adapted")
        for n, label in zip(namings[setting], test.labels, strict=True)
    ]
    return scores, calls, np.mean([n.basis == "unknown" for n in stranger])


def run_removed(found, table, classes, removed):
    seen = [label for label in classes if label != removed]
    test = of_classes(found["test"], classes)
    with threadpool_limits(1):
        namings = named(trained(found, table, seen, seen), test)
    unknown = np.array([naming.basis == "unknown" for naming in namings])
    is_removed = test.labels == removed
    calls = [
        (n.confidence, right) for n, right in zip(namings, is_removed, strict=True) if n.basis == "unknown"
    ]
    return unknown[is_removed].mean(), unknown[~is_removed].mean(), calls


def calibration_error(calls):
    confidence, right = map(np.array, zip(*calls, strict=True))
    return f"{expected_calibration_error(confidence, right):.3f}"


def measure(found, table, benchmark, workers):
    classes = benchmark["classes"]
    splits = list(workers.map(partial(run_split, found, table, classes), enumerate(benchmark["unseen"])))
    removed = list(workers.map(partial(run_removed, found, table, classes), classes))
    cells = {}
    for setting in (*SETTINGS, *SKEWED):
        scores = [split[0][setting] for split in splits]
        h, gs, gu = (100 * np.mean([getattr(s, name) for s in scores]) for name in ("h", "gs", "gu"))
        cells[f"{setting}: H (GS, GU)"] = f"{h:.1f} ({gs:.1f}, {gu:.1f})"
    for setting in ("adapted", *SKEWED):
        worse = sum(split[0][setting].h < split[0]["described"].h - 0.02 for split in splits)
        cells[f"{setting}: splits that lose over 2 points"] = f"{worse} of {len(splits)}"
    cells["unknown: class removed"] = f"{np.mean([r[0] for r in removed]):.1%}"
    cells["unknown: seen pictures"] = f"{np.mean([r[1] for r in removed]):.1%}"
    cells["unknown: removed, beside described rows"] = f"{np.mean([split[2] for split in splits]):.1%}"
    calls = [call for split in splits for call in split[1]]
    cells["ECE: pictures of seen classes"] = calibration_error(
        [c[2:] for c in calls if c[1] and c[0] != "unknown"]
    )
    for basis in ("seen", "described", "adapted"):
        cells[f"ECE: basis {basis}"] = calibration_error([call[2:] for call in calls if call[0] == basis])
    cells["ECE: basis unknown"] = calibration_error([call for r in removed for call in r[2]])
    return cells


def paper_cells(data, cache):
    from tests.benchmarks.paper import paper_rungs

    for benchmark, hyperparameters in paper_rungs(data, cache).items():
        for rung, printed in hyperparameters["printed"].items():
            yield f"paper {rung}: H printed, fitted", benchmark, printed, hyperparameters["fitted"][rung]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "rimsight-benchmarks"))
    parser.add_argument("--preset", choices=PRESETS, default=DEFAULT_PRESET)
    parser.add_argument("--no-paper", action="store_true")
    arguments = parser.parse_args()
    found = cached_features(arguments.data, arguments.cache, arguments.preset)
    table = read_attribute_table(arguments.data / "steel/attributes.csv")
    benchmarks = json.loads((arguments.data / "steel/splits.json").read_text())
    rows = defaultdict(dict)
    for title, name, printed, fitted in (
        () if arguments.no_paper else paper_cells(arguments.data, arguments.cache)
    ):
        rows[title][name] = f"{100 * printed.h:.1f}, {100 * fitted.h:.1f}"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        for name, benchmark in benchmarks.items():
            for title, cell in measure(found, table, benchmark, workers).items():
                rows[title][name] = cell
    print("The attribute table is model-labelled.\n")
    print(f"| | {' | '.join(benchmarks)} |\n|---{'|---' * len(benchmarks)}|")
    for title, cells in rows.items():
        print(f"| {title} | {' | '.join(cells.values())} |")


if __name__ == "__main__":
    main()
