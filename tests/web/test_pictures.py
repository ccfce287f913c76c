"""The page shows a picture as the station read it."""

import base64
import re

import pytest
import simplejpeg
from starlette.datastructures import QueryParams
from starlette.requests import Request

from rimsight.inspection.look import Look, Outcome
from rimsight.web.site import Visit
from rimsight.web.views import part, setup
from rimsight.web.views.live import LiveView
from tests.web.teaching_desk import BY_NAME, picture


def test_a_recipes_picture_is_shown_at_its_own_depth(desk):
    recipes = [{"name": "deep", "inspection": {"bit_depth": 12}}]
    desk.start(inspection={"bit_depth": 16}, source=BY_NAME, recipes=recipes)
    content = picture("ink", bits=12)
    result = desk.judge(content, recipe="deep")
    desk.station.latest = Outcome(result, [Look(result, content)])
    scope = {"type": "http", "method": "POST", "headers": [], "query_string": b""}
    visit = Visit(desk.site, Request(scope | {"path_params": {"seq": str(result.seq)}}), None, QueryParams())
    pages = b"".join(view(visit).body for view in (LiveView(desk.site).page, setup.page))
    inline = [base64.b64decode(each) for each in re.findall(rb'<image href="[^,"]+,([^"]+)"', pages)]
    shown = [*inline, part.picture(visit).body, part.thumbnail(visit).body]
    assert [simplejpeg.decode_jpeg(each).mean() for each in shown] == pytest.approx([100] * 4, abs=5)
