import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest

from rimsight import Inspector, Result
from rimsight.errors import ModelError, ProviderError
from rimsight_export.demo.defects import DESCRIBED, SEEN
from tests.support.models import named, rewritten, share_right

without_gpu = pytest.mark.skipif(
    "CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="needs the CPU build"
)


def test_seen_types_are_named_by_their_examples(inspector):
    assert share_right(inspector, SEEN) >= 0.9
    defect = next(d for d in named(inspector, "scratch") if d.label == "scratch")
    assert defect.basis == "seen"
    assert defect.evidence.nearest_example.startswith("scratch/")
    assert defect.evidence.runner_up not in (None, "scratch")


def test_described_types_are_named_by_their_rows(inspector):
    assert share_right(inspector, DESCRIBED) >= 0.5
    defect = next(d for d in named(inspector, "dust") if d.label == "dust")
    assert defect.basis == "described"
    assert set(defect.evidence.attributes) & {"white", "granular", "dense", "rough", "not dark_gray"}


def test_a_crop_model_fails_every_picture_and_boxes_it_whole(inspector):
    result = inspector.inspect(np.zeros((90, 300), np.uint8))
    assert (result.verdict, result.score, result.defects[0].box) == ("fail", None, (0, 0, 300, 90))


def test_a_path_its_bytes_and_its_array_agree(inspector, pictures):
    path = pictures[0]
    sources = [path, str(path), path.read_bytes(), cv2.imread(str(path))[..., ::-1]]
    results = [inspector.inspect(source) for source in sources]
    assert len({result.defects for result in results}) == 1
    assert [result.source for result in results] == [str(path), str(path), None, None]
    assert len({result.id for result in results}) == 4


def test_threads_may_share_an_inspector(inspector, pictures):
    with ThreadPoolExecutor(4) as pool:
        shared = [result.defects for result in pool.map(inspector.inspect, pictures)]
    assert shared == [inspector.inspect(path).defects for path in pictures]


def test_a_bad_picture_is_an_error_result_even_under_an_undecodable_name(inspector, tmp_path):
    path = tmp_path / os.fsdecode(b"\xff.jpg")
    path.touch()
    fields = json.loads(inspector.inspect(path).to_json())
    assert (fields["verdict"], fields["error"], fields["defects"]) == ("error", "the file is empty", [])


def test_a_fault_in_the_network_is_an_error_result(inspector, pictures, monkeypatch):
    monkeypatch.setattr("rimsight.inspection.features.pool", lambda *_: np.full(896, np.nan, np.float32))
    result = inspector.inspect(pictures[0])
    assert result.verdict == "error"
    assert "not finite" in result.error


@without_gpu
def test_the_provider_in_use_is_reported(inspector):
    assert (inspector.provider, inspector.precision) == ("cpu", "int8")


@without_gpu
@pytest.mark.parametrize("provider", ["cuda", "tensorrt", "gpu"])
def test_a_missing_provider_is_an_error(model_path, provider):
    with pytest.raises(ProviderError, match=provider):
        Inspector.load(model_path, provider=provider)


@without_gpu
def test_a_provider_that_is_listed_but_does_not_start(model_path, monkeypatch):
    listed = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    with pytest.warns(UserWarning, match="CUDA"), pytest.raises(ProviderError, match="did not start"):
        Inspector.load(model_path, provider="cuda")
    with pytest.warns(UserWarning, match="CUDA"):
        assert Inspector.load(model_path).provider == "cpu"


def spoil_golden(*precisions):
    def change(members):
        for name in (f"{precision}/golden/outputs.npy" for precision in precisions):
            buffer = io.BytesIO()
            np.save(buffer, np.load(io.BytesIO(members[name])) * 1.1)
            members[name] = buffer.getvalue()

    return change


def test_float_runs_where_int8_fails_its_golden_check(model_path, tmp_path, caplog):
    inspector = Inspector.load(rewritten(model_path, tmp_path / "m.rsm", spoil_golden("int8")), "cpu")
    assert inspector.precision == "float"
    assert "golden" in caplog.text
    assert share_right(inspector, SEEN) >= 0.9


def test_a_model_that_fails_every_golden_check_is_refused(model_path, tmp_path):
    with pytest.raises(ModelError, match="golden"):
        Inspector.load(rewritten(model_path, tmp_path / "m.rsm", spoil_golden("int8", "float")))


def test_the_published_schema_is_current():
    published = json.loads((Path(__file__).parents[2] / "docs/result.schema.json").read_text())
    assert published == Result.model_json_schema(mode="serialization")
