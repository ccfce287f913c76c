from rimsight import Inspector
from rimsight.sources.frame import Frame
from rimsight.station.workers import inspect_frame


def test_a_frame_with_a_fault_is_an_error_even_if_its_picture_is_good(model_path, pictures):
    result = inspect_frame(
        Inspector.load(model_path), Frame("a.jpg", pictures[0].read_bytes(), "stalled")
    ).result
    assert (result.verdict, result.error, result.source) == ("error", "stalled", "a.jpg")


def test_an_exception_in_the_inspector_is_an_error_result(model_path, monkeypatch):
    def run_out_of_memory(*_):
        raise MemoryError

    monkeypatch.setattr(Inspector, "examine", run_out_of_memory)
    result = inspect_frame(Inspector.load(model_path), Frame("a.jpg", b"picture")).result
    assert (result.verdict, result.error) == ("error", "inspection failed: MemoryError()")
