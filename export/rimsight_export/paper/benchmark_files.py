"""Reading the standard zero-shot benchmark files of Xian et al.: res101.mat and att_splits.mat."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.io
from numpy.typing import NDArray

from rimsight import limits
from rimsight.errors import DataError
from rimsight.learning.attribute_table import AttributeTable
from rimsight.vision.arrays import Floats, Indices
from rimsight_export.paper.rungs import Split

_FEATURES, _SPLITS = "res101.mat", "att_splits.mat"
_FIX = f"Give one data set's folder from the xlsa17 archive, with its {_FEATURES} and {_SPLITS}."
_PARTS = ("trainval_loc", "test_seen_loc", "test_unseen_loc", "val_loc")


@dataclass(frozen=True)
class _MatFile:
    path: Path
    variables: dict[str, Any]

    def columns(self, name: str) -> Floats:
        """A matrix [width, count] with an item in each column, as [count, width]."""
        with np.errstate(over="ignore"):
            matrix = np.ascontiguousarray(self._numbers(name).T, np.float32)
        if not np.isfinite(matrix).all():
            raise DataError(f"{self.path}: {name!r} holds values that are not finite. {_FIX}")
        return matrix

    def indices(self, name: str, count: int, things: str) -> Indices:
        """MATLAB's indices, which start at 1, as NumPy's."""
        numbers = self._numbers(name).ravel()
        if not np.isin(numbers, np.arange(1, count + 1)).all():
            raise DataError(
                f"{self.path}: {name!r} runs from {numbers.min():g} to {numbers.max():g}, but must be whole "
                f"numbers from 1 to {count}, the number of {things}. {_FIX}"
            )
        return numbers.astype(np.int64) - 1

    def _numbers(self, name: str) -> NDArray[Any]:
        value = self.variables.get(name)
        if not (
            isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.ndim == 2 and value.size
        ):
            raise DataError(f"{self.path} has no matrix of numbers named {name!r}. {_FIX}")
        return value


def read_benchmark(folder: Path) -> Split:
    """The proposed split. Classes are named by their number in the files."""
    splits = _load(folder / _SPLITS, ("att", *_PARTS))
    pictures = _load(folder / _FEATURES, ("features", "labels"))
    rows, features = splits.columns("att"), pictures.columns("features")
    names = np.arange(1, len(rows) + 1).astype(str)
    labels = names[pictures.indices("labels", len(rows), f"classes in {_SPLITS}")]
    if len(labels) != len(features):
        raise DataError(
            f"{pictures.path} has {len(labels)} labels for {len(features)} feature columns. {_FIX}"
        )
    train, test_seen, test_unseen, validation = (
        splits.indices(part, len(labels), f"pictures in {_FEATURES}") for part in _PARTS
    )
    seen, held_out = set(labels[train].tolist()), set(labels[validation].tolist())
    for broken, fault in (
        (seen & set(labels[test_unseen]), "test_unseen_loc has classes that trainval_loc has too"),
        (set(labels[test_seen]) - seen, "test_seen_loc has classes that trainval_loc lacks"),
        (not held_out < seen, "val_loc must have some, but not all, of trainval_loc's classes"),
    ):
        if broken:
            raise DataError(f"The two files in {folder} do not belong together: {fault}. {_FIX}")
    table = AttributeTable(tuple(map(str, range(1, rows.shape[1] + 1))), tuple(names.tolist()), rows)
    test = np.concatenate([test_seen, test_unseen])
    # Only the classes of val_loc are used, since some of its pictures are also in test_seen_loc.
    return Split(features[train], labels[train], features[test], labels[test], table, tuple(sorted(held_out)))


def _load(path: Path, names: tuple[str, ...]) -> _MatFile:
    if not path.is_file():
        raise DataError(f"There is no file {path}. {_FIX}")
    too_large = f"{path} is over {limits.BENCHMARK_FILE_BYTES // limits.MIB} MiB, packed or unpacked. {_FIX}"
    if path.stat().st_size > limits.BENCHMARK_FILE_BYTES:
        raise DataError(too_large)
    with path.open("rb") as file:
        try:
            if _unpacked_bytes(file, names) <= limits.BENCHMARK_FILE_BYTES:
                return _MatFile(path, scipy.io.loadmat(file, variable_names=names))
        except Exception as error:  # SciPy's parser raises many kinds
            raise DataError(
                f"{path} is damaged, or is not a MATLAB file of version 7 or older. "
                "Download it again, or save it with -v7."
            ) from error
    raise DataError(too_large)


def _unpacked_bytes(file: IO[bytes], names: tuple[str, ...]) -> int:
    return sum(
        math.prod(shape) * (8 if kind == "double" else 4)
        for name, shape, kind in scipy.io.whosmat(file)
        if name in names
    )
