import re
from collections import Counter
from itertools import islice

from rimsight_export.demo.camera import PART_ID, camera_frames
from rimsight_export.demo.descriptions import DESCRIBED, DESCRIPTIONS, NEW


def test_thirty_frames_are_mostly_good_yet_show_every_type_and_the_tours_come_early():
    names, truths, pictures = zip(*islice(camera_frames(seed=0), 30), strict=True)
    assert Counter(truths) == {"good": 16, NEW: 5, **dict.fromkeys(DESCRIPTIONS, 1)}
    assert set(truths[: truths.index(NEW)]) & set(DESCRIBED)
    assert truths[:20].count(NEW) >= 4
    assert len({re.search(PART_ID, name)["part_id"] for name in names}) == len(set(pictures)) == 30
