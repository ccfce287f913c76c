import hashlib
import io
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest

from rimsight.errors import ModelError
from rimsight.model.archive import open_model, write_model
from rimsight.model.manifest import FORMAT_VERSION, Backbone, Manifest
from rimsight.model.records import read_record, to_members
from rimsight.vision.arrays import Floats
from rimsight.vision.levels import Levels

MANIFEST = Manifest(
    name="m",
    version=1,
    method="default",
    backbone=Backbone(name="b", pooling="mean"),
    levels=Levels(),
    precisions=("float",),
)
MEMBERS = {"float/a": b"a" * 100, "float/b": b"b" * 100}


@dataclass
class Inner:
    values: Floats


@dataclass
class Outer:
    labels: tuple[str, ...]
    gamma: float
    present: Inner | None
    absent: Inner | None


@pytest.fixture
def path(tmp_path):
    write_model(tmp_path / "m.rsm", MANIFEST, MEMBERS)
    return tmp_path / "m.rsm"


def contents(path):
    with open_model(path) as file:
        return {name: file.read(name) for name in file.manifest.members}


def rezip(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def test_a_model_reads_back_with_its_hash_and_leaves_nothing_beside_it(path):
    with open_model(path) as file:
        assert file.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert contents(path) == MEMBERS
    assert list(path.parent.iterdir()) == [path]


def test_no_flipped_byte_changes_what_is_read(path):
    whole, refused = path.read_bytes(), 0
    for position in range(len(whole)):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x41]) + whole[position + 1 :])
        try:
            assert contents(path) == MEMBERS
        except ModelError:
            refused += 1
    assert refused > len(whole) / 2


@pytest.mark.parametrize("length", [0, 10, 500])
def test_a_truncated_model_is_refused(path, length):
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ModelError, match="damaged"):
        contents(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda members: members.update({"float/a": b"c" * 100}), "does not match its hash"),
        (lambda members: members.pop("float/a"), "members"),
        (lambda members: members.update(extra=b""), "members"),
        (lambda members: members.update({"manifest.json": b"[]"}), "damaged"),
        (lambda members: members.update({"manifest.json": b"[" * 100_000}), "damaged"),
    ],
)
def test_an_altered_model_is_refused(path, change, cause):
    rezip(path, change)
    with pytest.raises(ModelError, match=cause):
        contents(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    write_model(path, MANIFEST.model_copy(update={"format": FORMAT_VERSION + 1}), MEMBERS)
    with pytest.raises(ModelError, match="Upgrade"):
        contents(path)


def test_records_round_trip(path):
    record = Outer(("é", "划痕"), 1.25, Inner(np.eye(2, dtype=np.float32)), None)
    write_model(path, MANIFEST, to_members("r", record))
    with open_model(path) as file:
        read = read_record(file, "r", Outer)
    assert (read.labels, read.gamma, read.absent) == (record.labels, 1.25, None)
    assert np.array_equal(read.present.values, np.eye(2))


def test_a_pickled_array_is_refused(path):
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}], object))
    write_model(path, MANIFEST, {"r/values.npy": buffer.getvalue()})
    with open_model(path) as file, pytest.raises(ModelError, match="plain array"):
        read_record(file, "r", Inner)
