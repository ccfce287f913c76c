import numpy as np
import pytest
import scipy.optimize

from rimsight_export.paper.adaptation import adapt, correspondence


@pytest.mark.parametrize(("count", "picture_count", "seed"), [(2, 6, 0), (3, 7, 1), (3, 12, 2), (4, 9, 3)])
@pytest.mark.parametrize("spread", [0.2, 2])
def test_frank_wolfe_agrees_with_a_general_solver(count, picture_count, seed, spread):
    rng = np.random.default_rng(seed)
    prototypes, pictures = spread * rng.normal(size=(count, 16)), rng.normal(size=(picture_count, 16))

    def objective(flat):
        """Equation 7 whole, with its group lasso."""
        plan = flat.reshape(count, picture_count)
        return np.square(plan @ pictures - prototypes).sum() + 0.1 * np.abs(plan).sum()

    def marginal_errors(flat):
        plan = flat.reshape(count, picture_count)
        # The last column's sum follows from the others.
        return np.concatenate([plan.sum(axis=1) - 1, plan.sum(axis=0)[:-1] - count / picture_count])

    start = np.full(count * picture_count, 1 / picture_count)
    reference = scipy.optimize.minimize(
        objective,
        start,
        method="SLSQP",
        bounds=scipy.optimize.Bounds(0, 1),
        constraints={"type": "eq", "fun": marginal_errors},
    )
    plan = correspondence(prototypes.astype(np.float32), pictures.astype(np.float32)).ravel()
    assert reference.success
    assert plan.min() >= 0
    assert marginal_errors(plan) == pytest.approx(0, abs=1e-9)
    assert objective(plan) == pytest.approx(reference.fun, rel=2e-3)
    assert plan == pytest.approx(reference.x, abs=0.03)


def test_unseen_prototypes_move_to_their_pictures_and_seen_ones_stay():
    prototypes = np.array([[5, 5], [-3, 4], [3, 4]], np.float32)
    pictures = np.array([[-2, 0], [-4, 0], [2, 0], [4, 0]], np.float32)
    adapted, moved = adapt(prototypes, np.array([True, False, False]), pictures)
    assert adapted.tolist() == [[5, 5], [-3, 0], [3, 0]]
    assert moved.tolist() == [False, True, True]


def test_too_few_pictures_move_nothing():
    prototypes = np.eye(3, dtype=np.float32)
    adapted, moved = adapt(prototypes, np.array([True, False, False]), np.ones((1, 3), np.float32))
    assert np.array_equal(adapted, prototypes)
    assert not moved.any()
