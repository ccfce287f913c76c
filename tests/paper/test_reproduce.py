import json

import numpy as np
import pytest
import scipy.io
from typer.testing import CliRunner

from rimsight.cli.main import build_app
from rimsight.errors import DataError
from rimsight_export.paper.benchmark_files import read_benchmark


@pytest.fixture
def variables(world):
    """Eight pictures for each of 11 classes. As in aPY, val_loc overlaps test_seen_loc."""
    features, _ = world.draw(world.table.classes, 8, seed=1)
    numbers = np.arange(1, 89, dtype=np.uint16).reshape(11, 8)
    return {
        "features": features.T.astype(np.float64),
        "labels": np.repeat(np.arange(1, 12, dtype=np.uint8), 8)[:, None],
        "att": world.table.rows.T,
        "trainval_loc": numbers[:9, :6].reshape(-1, 1),
        "val_loc": numbers[7:9].reshape(-1, 1),
        "test_seen_loc": numbers[:9, 6:].reshape(-1, 1),
        "test_unseen_loc": numbers[9:].reshape(-1, 1),
    }


def write(folder, variables):
    splits = dict(variables)
    scipy.io.savemat(folder / "res101.mat", {name: splits.pop(name) for name in ("features", "labels")})
    scipy.io.savemat(folder / "att_splits.mat", splits)
    return folder


def test_indices_start_at_one(tmp_path, variables):
    split = read_benchmark(write(tmp_path, variables))
    assert np.array_equal(split.train_features[:6], variables["features"].T[:6])
    assert np.array_equal(split.test_features[-1], variables["features"].T[-1])
    assert (len(split.train_labels), len(split.test_labels)) == (54, 34)
    assert (split.train_labels[0], split.test_labels[-1], split.validation) == ("1", "11", ("8", "9"))


def test_the_command_prints_tables(tmp_path, variables):
    result = CliRunner().invoke(build_app(), ["reproduce", str(write(tmp_path, variables)), "--sweep"])
    lines = [line.split() for line in result.stdout.splitlines()]
    assert lines[0][:7] == ["printed", "values", "TU", "GS", "GU", "H", "hubness"]
    assert [line[4] for line in lines if line[:1] == ["DEM+RAC"]] == ["100.0", "100.0"]
    assert ["DEM+R", "100"] in [line[:2] for line in lines]


def test_the_command_prints_json(tmp_path, variables):
    result = CliRunner().invoke(build_app(), ["reproduce", str(write(tmp_path, variables)), "--json"])
    report = json.loads(result.stdout)
    assert report["printed"]["DEM"]["decay"] == 1e-4
    assert report["fitted"]["DEM+RAC"]["h"] > 0.95
    assert report["sweep"] == []


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("trainval_loc", lambda value: value - 1, "runs from 0 to 69"),
        ("test_unseen_loc", lambda value: value + 1, "from 1 to 88, the number of pictures in res101.mat"),
        ("att", lambda value: value[:, :5], "from 1 to 5, the number of classes in att_splits.mat"),
        ("att", lambda value: "text", "no matrix of numbers named 'att'"),
        ("features", lambda value: value.T, "88 labels for 48 feature columns"),
        ("features", lambda value: value * np.nan, "not finite"),
        ("test_unseen_loc", lambda value: value - 8, "test_unseen_loc has classes that trainval_loc has too"),
        ("test_seen_loc", lambda value: value + 8, "test_seen_loc has classes that trainval_loc lacks"),
        ("val_loc", lambda value: value + 8, "val_loc must have some"),
    ],
)
def test_files_that_do_not_fit_are_refused(tmp_path, variables, name, spoil, message):
    with pytest.raises(DataError, match=message):
        read_benchmark(write(tmp_path, {**variables, name: spoil(variables[name])}))


@pytest.mark.parametrize("name", ["res101.mat", "att_splits.mat"])
def test_a_damaged_or_missing_file_is_named(tmp_path, variables, name):
    path = write(tmp_path, variables) / name
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(DataError, match=f"{name} is damaged"):
        read_benchmark(tmp_path)
    path.unlink()
    with pytest.raises(DataError, match=f"no file .*{name}"):
        read_benchmark(tmp_path)
