import json
from pathlib import Path

from rimsight.checks.bench import Latency, latency
from tests.support.cameras import write_video
from tests.updates.toy import frame, png


def test_errors_never_flatter():
    judged = list(range(1, 101))
    assert latency(judged, []) == latency(judged, [0.1] * 500) == Latency(p50=50, p99=99, worst=100)
    assert latency(judged, [900, 1000]) == Latency(p50=51, p99=900, worst=1000)


def test_kept_pictures_are_timed_and_the_state_is_left_alone(toy, rimsight):
    assert "No pictures are kept" in rimsight("bench").err
    toy.configure(workers=3).judge("rust", "good")
    finished = rimsight("bench", "--count", 5, "--json")
    report = json.loads(finished.out)
    assert (finished.status, report["source"], report["workers"]) == (0, "kept pictures", 3)
    assert list(report["ms"]) == ["inspection", "commit", "total"]
    assert not list(toy.state_dir.glob("scratch*"))
    with toy.journal() as journal:
        assert journal.last_seq == 2


def test_a_model_alone_and_pictures_that_end_as_errors(toy, rimsight):
    toy.toml.unlink()
    Path("incoming/a.png").write_bytes(png("good"))
    assert "Top rate" in rimsight("bench", "toy.rsm", "incoming", "--count", 2).out
    Path("incoming/b.png").write_text("spoilt")
    finished = rimsight("bench", "--model", "toy.rsm", "incoming", "--count", 6, "--json")
    assert (finished.status, list(json.loads(finished.out)["errors"].values())) == (1, [3])
    assert "Every part ended as an error" in rimsight("bench", "toy.rsm", "incoming/b.png").err


def test_a_camera_that_stops_misses_the_deadline(toy, rimsight):
    video = write_video(Path("a.avi"), [frame("good", seed) for seed in range(7)])
    toy.configure(source={"kind": "video", "path": video}, trigger={"kind": "free", "deadline_ms": 60_000})
    finished = rimsight("bench", "--count", 6, "--json")
    report = json.loads(finished.out)
    assert (finished.status, report["source"], report["missed"]) == (1, "cameras", 2)
    assert list(report["ms"]) == ["capture", "inspection", "commit", "total"]
