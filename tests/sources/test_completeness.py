from rimsight.sources import completeness


def test_a_picture_that_exhausts_memory_does_not_stop_the_source(monkeypatch):
    def run_out_of_memory(_):
        raise MemoryError

    monkeypatch.setattr(completeness, "load_samples", run_out_of_memory)
    assert not completeness.is_whole(b"II*\0")
