import numpy as np
import pytest

from rimsight.errors import DataError
from rimsight.learning.examples import Examples
from rimsight.learning.table_mapping import run_map
from rimsight_export.evaluation.metrics import generalised_scores
from rimsight_export.paper.method import fit_paper


def fit(world, classes, count=12, unlabelled=None, seed=0, scale=1):
    features, labels = world.draw(classes, count, seed=1)
    examples = Examples(features * scale, labels, labels, labels, np.ones(len(labels), np.float32), labels)
    return fit_paper(examples, world.table, unlabelled, seed)


def scores(world, recogniser, classes):
    features, labels = world.draw(classes, 10, seed=2)
    named = np.array([recogniser.name(picture).label for picture in features])
    return generalised_scores(labels, named, world.unseen)


@pytest.fixture(scope="module")
def fitted(world):
    return fit(world, world.seen)


def test_seen_and_described_classes_are_named(world, fitted):
    assert fitted.recogniser.labels == tuple("abcdefghijk")
    assert fitted.recogniser.bases == ("described",) * 2 + ("seen",) * 9
    assert fitted.accuracy > 0.95
    assert scores(world, fitted.recogniser, world.table.classes).h > 0.9


def test_prototypes_are_the_graphs_output_for_any_number_of_rows(world, fitted):
    rows = world.table.rows[::-1].copy()
    assert np.array_equal(run_map(fitted.graph, rows), fitted.recogniser.prototypes)
    assert run_map(fitted.graph, rows[:1]) == pytest.approx(fitted.recogniser.prototypes[:1], abs=1e-4)


def test_the_seed_decides_the_bytes(world, fitted):
    again = fit(world, world.seen)
    assert (again.graph, again.recogniser.gamma) == (fitted.graph, fitted.recogniser.gamma)
    assert fit(world, world.seen, seed=1).graph != fitted.graph


def test_a_mixed_pool_moves_described_prototypes_to_their_own_pictures(world, fitted):
    pool, _ = world.draw(world.table.classes, 20, seed=3)
    before, after = fitted.recogniser, fit(world, world.seen, unlabelled=pool).recogniser
    means = np.array([world.means[label] for label in "ab"]) * after.feature_scale
    assert after.bases[:2] == ("adapted", "adapted")
    assert np.linalg.norm(after.prototypes[:2] - means) < np.linalg.norm(before.prototypes[:2] - means) / 2
    assert np.array_equal(after.prototypes[2:], before.prototypes[2:])
    assert scores(world, after, world.table.classes).h > 0.95


def test_an_empty_pool_changes_nothing(world, fitted):
    recogniser = fit(world, world.seen, unlabelled=np.empty((0, 48), np.float32)).recogniser
    assert (recogniser.bases, recogniser.gamma) == (fitted.recogniser.bases, fitted.recogniser.gamma)


def test_no_class_need_be_described(world):
    pool, _ = world.draw(world.seen, 2, seed=3)
    recogniser = fit(world, world.table.classes, unlabelled=pool).recogniser
    assert set(recogniser.bases) == {"seen"}
    assert scores(world, recogniser, world.table.classes).gs == 1


@pytest.mark.parametrize(("count", "scale"), [(1, 1), (12, 1e-4), (12, 1e4)])
def test_two_seen_classes_are_enough_at_any_scale(world, count, scale):
    result = fit(world, world.seen[:2], count, scale=scale)
    assert result.accuracy == pytest.approx(1)
    prototypes = result.recogniser.prototypes / result.recogniser.feature_scale / scale
    means = world.draw(world.seen[:2], count, seed=1)[0].reshape(2, count, -1).mean(axis=1)
    assert prototypes[[-1, -2]] == pytest.approx(means, abs=0.01)
    assert result.recogniser.gamma == 1


def test_a_class_with_no_row_is_refused(world):
    labels = np.array(["a", "good"])
    examples = Examples(np.eye(2, dtype=np.float32), labels, labels, labels, np.ones(2, np.float32), labels)
    with pytest.raises(DataError, match="none for 'good'"):
        fit_paper(examples, world.table, None, 0)
