"""Whether a drift alarm comes before false rejects double, and stays off while nothing changes.

    python -m tests.benchmarks.drift MODEL TILES/test --cache FOLDER [--every N] [--plot FILE]

The pictures are real and the degradation is synthetic: a Gaussian blur (its sigma in pixels) or a loss of
gain, and then fresh sensor noise. The product inspects each picture once at each level, and streams of those
Looks go through a DriftWatch with its default settings. Each stream starts with 1,200 unchanged frames, from
which the baselines are learnt. 5% of the frames show defective parts.

- False rejects at a level are the good pictures, out of all of them, that fail or give an error. The
  deadline is the last level before the first at which their count is twice the undegraded one (or 1, if that
  is 0). It is not interpolated, so it errs on the early side.
- A ramp rises evenly from nothing to the last level. Between two levels, a frame takes one or the other, by
  how near it is. Only the alarm that names the cause counts, and it must come by the deadline.
- An unchanged stream has 10,000 more frames, drawn from the same few hundred pictures in four versions:
  flipped each way, each with its own noise. Frames are drawn one by one, or a tile's shots in a row.
- A run of defective parts has 1,000 frames, of all types or of one.
"""

import argparse
import logging
import pickle
import tempfile
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from rimsight.alarms import Alarms
from rimsight.inspection.inspector import Inspector
from rimsight.inspection.look import Look, Outcome, look_at
from rimsight.station.drift.settings import DriftConfig
from rimsight.station.drift.watch import DriftWatch

NOISE = 1.0  # grey levels
LEVELS = {"focus": (0.4, 0.55, 0.7, 0.9, 1.2, 1.6), "light": (0.15, 0.3, 0.45, 0.6, 0.7, 0.8)}
ALARMS = {"focus": "drift_focus", "light": "drift_brightness"}
FLIPS = (-1, 0, 1)  # OpenCV's codes
RAMP_FRAMES = (500, 2000, 10_000)
LEAD_FRAMES, FRAMES_A_STEP, DEFECTIVE_SHARE, SEEDS = 1200, 10, 0.05, 20


def degraded(pixels, kind, level, seed):
    scene = pixels.astype(np.float32)
    if kind == "focus":
        scene = cv2.GaussianBlur(scene, (0, 0), level)
    elif kind == "light":
        scene *= 1 - level
    elif kind == "flip":
        scene = cv2.flip(scene, level)
    noise = np.random.default_rng(seed).standard_normal(scene.shape, np.float32)
    return (scene + NOISE * noise).round().clip(0, 255).astype(np.uint8)


def inspected(inspector, paths, kind, level, cache):
    file = cache / f"{inspector.model.sha256[:12]}-{paths[0].parts[-3]}-{len(paths)}-{kind}-{level}.pickle"
    if not file.exists():
        looks = []
        for path in paths:
            seed = zlib.crc32(f"{path.parent.name}/{path.name} {kind} {level}".encode())
            pixels = degraded(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), kind, level, seed)
            look = look_at(inspector, pixels, path.name)
            looks.append(Look(look.result, health=look.health))
        file.write_bytes(pickle.dumps(looks))
    return pickle.loads(file.read_bytes())


def draws(paths, rng, defective_share=DEFECTIVE_SHARE, only=None, by_tile=False) -> Iterator[int]:
    """Places in `paths`, without end."""
    good, bad = defaultdict(list), defaultdict(list)
    for place, path in enumerate(paths):
        label = path.parent.name
        if label == "good" or only in (None, label):
            group = (label, path.name.partition("_")[0]) if by_tile else place
            (good if label == "good" else bad)[group].append(place)
    good, bad = list(good.values()), list(bad.values())
    while True:
        groups = bad if rng.random() < defective_share else good
        yield from groups[rng.integers(len(groups))]


def unchanged(versions, places, rng, frames):
    return [versions[rng.integers(len(versions))][place] for place in islice(places, frames)]


def ramp(at_levels, levels, places, rng, frames):
    positions = np.interp(np.linspace(0, levels[-1], frames), levels, range(len(levels)))
    rungs = (positions + rng.random(frames)).astype(int)
    return [at_levels[rung][next(places)] for rung in rungs]


@contextmanager
def watching():
    with tempfile.TemporaryDirectory() as folder:
        alarms = Alarms()
        yield DriftWatch(DriftConfig(), Path(folder), alarms), alarms


def steps(watch, looks) -> Iterator[int]:
    """Yields the number of frames so far, after each step."""
    for start in range(0, len(looks), FRAMES_A_STEP):
        watch.observe([Outcome(look.result, [look]) for look in looks[start : start + FRAMES_A_STEP]])
        watch.step()
        yield start + FRAMES_A_STEP


def first_alarms(looks, until=None):
    """Each alarm's first frame, counted from the end of the lead."""
    first = {}
    with watching() as (watch, alarms):
        for frames in steps(watch, looks):
            for code in alarms.active():
                first.setdefault(code, frames - LEAD_FRAMES)
            if until in first:
                break
    return first


def ramp_stream(paths, at_levels, levels, frames, seed):
    rng = np.random.default_rng([seed, frames])
    places = draws(paths, rng)
    return unchanged(at_levels[:1], places, rng, LEAD_FRAMES) + ramp(at_levels, levels, places, rng, frames)


def report_ramps(kind, paths, at_levels):
    levels, is_good = (0, *LEVELS[kind]), np.array([path.parent.name == "good" for path in paths])
    rejected = np.array([[look.result.verdict != "pass" for look in looks] for looks in at_levels])
    counts = rejected[:, is_good].sum(axis=1)
    doubled = np.flatnonzero(counts >= max(2 * counts[0], 1))
    deadline = levels[doubled[0] - 1] if len(doubled) else levels[-1]
    print(f"\nLoss of {kind}, at levels {levels}\n  false rejects of {is_good.sum()}: {counts}")
    print(f"  defective pictures rejected, of {(~is_good).sum()}: {rejected[:, ~is_good].sum(axis=1)}")
    print(f"  deadline: {deadline}" + ("" if len(doubled) else ", but they never double"))
    for frames in RAMP_FRAMES:
        streams = (ramp_stream(paths, at_levels, levels, frames, seed) for seed in range(SEEDS))
        firsts = [first_alarms(stream, ALARMS[kind]).get(ALARMS[kind], np.inf) for stream in streams]
        at = np.array(firsts) / frames * levels[-1]
        print(
            f"  ramp of {frames:6} frames: in time {((at > 0) & (at <= deadline)).sum()} of {SEEDS}; "
            f"level at the alarm: median {np.median(at):.2f}, worst {at.max():.2f}"
        )


def report_quiet(title, paths, versions, frames, by_tile=False, **later):
    raised = Counter()
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        looks = unchanged(versions, draws(paths, rng, by_tile=by_tile), rng, LEAD_FRAMES)
        looks += unchanged(versions, draws(paths, rng, by_tile=by_tile, **later), rng, frames)
        raised.update(first_alarms(looks).keys())
    print(f"{title}: of {SEEDS} streams, alarms in {dict(sorted(raised.items())) or 'none'}")


def plot(file, paths, degradations, frames=2000):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(4, 2, figsize=(12, 9), sharex=True, layout="constrained")
    for column, (kind, at_levels) in zip(axes.T, degradations.items(), strict=True):
        traces = defaultdict(list)
        with watching() as (watch, _):
            for count in steps(watch, ramp_stream(paths, at_levels, (0, *LEVELS[kind]), frames, 0)):
                for reading in watch.readings():
                    traces[reading.measure].append((count - LEAD_FRAMES, reading.now or 0, reading.state))
        colours = {"learning": "grey", "steady": "tab:blue", "drifting": "tab:red"}
        for axis, (measure, trace) in zip(column, sorted(traces.items()), strict=True):
            counts, values, states = zip(*trace[4:], strict=True)
            axis.scatter(counts, values, 5, [colours[state] for state in states])
            axis.set_title(f"{measure}, as {kind} is lost from frame 0")
    figure.savefig(file, dpi=80)


def report_cost(looks):
    outcomes = [[Outcome(look.result, [look])] for look in looks * 20]
    with watching() as (watch, _):
        started = time.process_time()
        for outcome in outcomes:
            watch.observe(outcome)
        observed = time.process_time()
        watch.step()
        costs = np.diff([started, observed, time.process_time()]) / len(outcomes) * 1e6
    print(f"\nMicroseconds of CPU a frame: {costs[0]:.1f} to observe, {costs[1]:.1f} in the step")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="a folder of your own, for the Looks")
    parser.add_argument("--every", type=int, default=1, help="take every Nth picture")
    parser.add_argument("--plot", type=Path, help="draw the measures along a ramp")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    logging.getLogger("rimsight").setLevel(logging.ERROR)
    options.cache.mkdir(parents=True, exist_ok=True)
    inspector = Inspector.load(options.model, threads=1)
    paths = sorted(options.pictures.glob("*/*.jpg"))[:: options.every]

    def at(kind, levels):
        return [inspected(inspector, paths, kind, level, options.cache) for level in levels]

    plain = at("unchanged", [0])
    versions = plain + at("flip", FLIPS)
    degradations = {kind: plain + at(kind, levels) for kind, levels in LEVELS.items()}
    report_quiet("Unchanged, frame by frame", paths, versions, 10_000)
    report_quiet("Unchanged, tile by tile", paths, versions, 10_000, by_tile=True)
    for label in (None, *sorted({path.parent.name for path in paths} - {"good"})):
        report_quiet(f"A run of {label or 'all types'}", paths, versions, 1000, defective_share=1, only=label)
    for kind, at_levels in degradations.items():
        report_ramps(kind, paths, at_levels)
    report_cost(plain[0])
    if options.plot:
        plot(options.plot, paths, degradations)


if __name__ == "__main__":
    main()
