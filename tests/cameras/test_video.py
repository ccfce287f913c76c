import numpy as np
import pytest

from rimsight.errors import CameraError
from rimsight.sources.cameras.camera import FAILURES_BEFORE_REOPENING
from tests.support.cameras import write_video
from tests.support.waiting import wait_until


def video(tmp_path, reds, **settings):
    path = write_video(
        tmp_path / "parts.avi", [np.full((24, 32, 3), (red, 9, 200), np.uint8) for red in reds]
    )
    return {"kind": "video", "path": path, **settings}


def test_each_frame_is_given_once_and_the_end_is_known_with_the_last(start, tmp_path):
    camera = start(video(tmp_path, [1, 1, 2])).when_ready()
    for red, is_last in [(1, False), (1, False), (2, True)]:
        np.testing.assert_array_equal(camera.frame(), np.full((24, 32, 3), (red, 9, 200)))
        assert (camera.has_ended, camera.is_ready, bool(camera.alarm())) == (is_last, not is_last, is_last)
    with pytest.raises(CameraError, match="video has ended"):
        camera.frame()
    first = camera.process()
    first.kill()
    wait_until(lambda: not first.is_running())
    wait_until(lambda: "video has ended" in camera.alarm())
    assert not camera.is_ready


def test_a_loop_goes_round_and_keeps_its_place_when_its_process_dies(start, tmp_path):
    camera = start(video(tmp_path, [1, 2, 3], loop=True)).when_ready()
    assert [camera.level() for _ in range(7)] == [1, 2, 3, 1, 2, 3, 1]
    first = camera.process()
    first.kill()
    assert [camera.reopened_after(first).level() for _ in range(3)] == [2, 3, 1]
    assert not camera.has_ended


def test_a_video_opens_again_after_three_damaged_frames(start, tmp_path):
    camera = start(video(tmp_path, [1, 2, 3])).when_ready()
    first = camera.process()
    assert camera.level() == 1
    camera._failures = FAILURES_BEFORE_REOPENING  # FFmpeg conceals the damage that a test can do
    assert camera.reopened_after(first).level() == 2


def test_a_file_that_is_no_video_raises_an_alarm(start, tmp_path):
    (tmp_path / "parts.avi").write_text("no video")
    camera = start({"kind": "video", "path": tmp_path / "parts.avi"})
    assert "cannot be read as a video" in wait_until(camera.alarm)
