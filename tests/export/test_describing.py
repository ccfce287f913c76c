import numpy as np
import pytest

from rimsight.learning.attribute_table import AttributeTable
from rimsight.learning.knowledge import Knowledge
from rimsight.learning.table_update import with_rows
from rimsight.model import layout
from rimsight.model.archive import open_model
from rimsight.model.records import read_record
from rimsight_export.describing.sketches import draw_sketches
from rimsight_export.describing.trust import alike_rows
from rimsight_export.describing.vocabulary import REGION_WORDS, TRAITS, traits_of


@pytest.mark.parametrize(
    ("column", "traits"),
    [
        ("dark_brown", ["dark", "warm"]),
        ("thin_line", ["line"]),
        ("whole_surface", ["widespread"]),
        ("not_dark", []),
        ("outline", []),
        ("dunkel", []),
    ],
)
def test_columns_are_read_by_whole_words(column, traits):
    assert traits_of(column) == traits


def test_only_a_frame_model_knows_where_a_defect_lies():
    assert traits_of("at_edge", REGION_WORDS) == traits_of("on_rim", REGION_WORDS) == ["edge"]
    assert traits_of("sharp_edge", REGION_WORDS) == ["sharp"]
    assert traits_of("at_edge") == []


def test_sketches_show_their_traits():
    sketches = draw_sketches(300, seed=1)
    has = dict(zip(TRAITS, sketches.traits.T.astype(bool), strict=True))
    assert all(0.02 < share < 0.9 for share in sketches.traits.mean(axis=0))
    skew = np.array([np.mean((p - p.mean()) ** 3) / p.std() ** 3 for p in sketches.pictures])
    assert skew[has["dark"] & ~has["bright"]].mean() < -0.5
    assert skew[has["bright"] & ~has["dark"]].mean() > 0.5


def test_nearly_equal_rows_are_reported_and_unlike_ones_are_not(model_path):
    with open_model(model_path) as file:
        known = read_record(file, layout.knowledge("int8"), Knowledge)
        graph = file.read(layout.attribute_map("int8"))
    row = known.table.rows[[known.table.labels.index("dust")]]
    row[0, known.table.attributes.index("on_rim")] = 1
    table = with_rows(known.table, graph, AttributeTable(known.table.attributes, ("rim_dust",), row))
    pairs = [pair[1:] for pair in alike_rows(known.examples, table, ["dust", "rim_dust", "sagging"])]
    assert pairs[0] == ("dust", "rim_dust")
    assert not any({"dust", "sagging"} == set(pair) for pair in pairs)
