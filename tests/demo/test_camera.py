from collections import Counter
from itertools import islice

from rimsight_export.demo.camera import camera_frames
from rimsight_export.demo.descriptions import DESCRIPTIONS


def test_thirty_frames_are_mostly_good_yet_show_every_defect_type():
    names, truths, pictures = zip(*islice(camera_frames(seed=0), 30), strict=True)
    assert Counter(truths) == {"good": 21, **dict.fromkeys(DESCRIPTIONS, 1)}
    assert len(set(names)) == len(set(pictures)) == 30
