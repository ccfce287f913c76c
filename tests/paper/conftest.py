import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from rimsight.learning.attribute_table import AttributeTable


class World:
    """Eleven classes whose features are a linear function of their rows, plus a quirk and noise."""

    def __init__(self):
        rng = np.random.default_rng(0)
        rows = np.array([[number >> bit & 1 for bit in range(4)] for number in rng.permutation(16)[:11]])
        self.table = AttributeTable(tuple("wxyz"), tuple("kjihgfedcba"), rows.astype(np.float32))
        self.seen, self.unseen = self.table.classes[:9], self.table.classes[9:]
        means = 3 + rows @ rng.normal(size=(4, 48)) + 0.4 * rng.normal(size=(11, 48))
        self.means = dict(zip(self.table.classes, means, strict=True))

    def draw(self, classes, count, seed):
        labels = np.repeat(classes, count)
        noise = np.random.default_rng(seed).normal(size=(len(labels), 48))
        return (np.array([self.means[label] for label in labels]) + 0.5 * noise).astype(np.float32), labels


@pytest.fixture(scope="session")
def world():
    return World()


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    with threadpool_limits(1):
        yield
