import pytest

from rimsight.errors import ConfigError
from rimsight.inspection.judging import rules_by_label, with_waivers
from rimsight.inspection.result import Defect
from rimsight.inspection.settings import InspectionSettings, Rule
from rimsight.settings_file import read_settings


def dust(extent=10, **changes):
    fields = {"label": "dust", "basis": "seen", "confidence": 0.99, "box": (0, 0, 1, 1)} | changes
    return Defect(area_px=5, area_mm2=0.05, extent_px=extent, extent_mm2=extent / 100, **fields)


@pytest.mark.parametrize(
    ("limits", "defects", "waived"),
    [
        ({"least_area_px": 50}, [dust(49), dust(50)], [True, False]),
        ({"least_area_mm2": 0.5}, [dust(49), dust(50)], [True, False]),
        ({"most_count": 2}, [dust(), dust(), dust(label="scratch")], [True, True, False]),
        ({"most_count": 2}, [dust(), dust(), dust(confidence=0.5)], [False] * 3),
        ({"most_count": 1, "least_area_px": 50}, [dust(500)], [False]),
        ({"most_count": 1, "least_area_px": 50}, [dust(), dust()], [False, False]),
        (
            {"least_area_px": 50},
            [dust(confidence=0.89), dust(basis="described"), dust(basis="adapted")],
            [False] * 3,
        ),
    ],
)
def test_only_confident_seen_defects_within_every_limit_are_waived(limits, defects, waived):
    rules = rules_by_label([Rule(label="Dust", **limits)], ["dust", "scratch"])
    assert [defect.waived for defect in with_waivers(defects, rules)] == waived


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(["dsut"], "Did you mean dust"), (["unknown"], "not a class"), (["dust", "DUST"], "two rules")],
)
def test_a_rule_must_name_one_class_of_the_model(labels, cause):
    with pytest.raises(ConfigError, match=cause):
        rules_by_label([Rule(label=label, most_count=1) for label in labels], ["dust", "unknown"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[rules]]\nlabel = "dust"', "needs least_area_px"),
        ('[[rules]]\nlabel = "dust"\nleast_area_mm2 = 1', "needs mm_per_pixel"),
        ('[[rules]]\nlabel = "dust"\nmost_cuont = 1', "Did you mean most_count"),
        ('[rules]\nlabel = "dust"', r"headed \[\[rules"),
        ("mm_per_pixel = nan", "finite"),
    ],
)
def test_a_bad_setting_is_explained(tmp_path, text, cause):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(ConfigError, match=cause):
        read_settings(tmp_path / "s.toml", InspectionSettings)
