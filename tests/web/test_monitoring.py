"""/metrics, /healthz and the alert rules."""

import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.waiting import wait_until
from tests.web.served import MARKUP

_RULES = Path(__file__).parents[2] / "deploy" / "prometheus"
_PROMTOOL = shutil.which("promtool") or shutil.which("promtool", path=f"{sys.prefix}/promtool")


def test_the_metrics_agree_with_the_journal(shared):
    def counted(name, label):
        families = text_string_to_metric_families(shared.client().get("/metrics").text)
        return Counter({s.labels[label]: s.value for f in families for s in f.samples if s.name == name})

    results = shared.results()
    wait_until(lambda: counted("rimsight_results_total", "verdict") == Counter(r["verdict"] for r in results))
    labels = Counter(label for r in results for label in {defect["label"] for defect in r["defects"]})
    assert counted("rimsight_defects_total", "label") == labels
    wait_until(lambda: counted("rimsight_ready", "station") == {MARKUP: 1})
    assert json.loads(shared.client().get("/healthz").body)["alarms"] == {}


def test_the_rules_name_only_metrics_that_are_served(shared):
    named = set(re.findall(r"\b(?:rimsight|process)_\w+", (_RULES / "alerts.yml").read_text()))
    assert set(re.findall(r"# TYPE (\w+)", shared.client().get("/metrics").text)) >= named


@pytest.mark.skipif(not _PROMTOOL, reason="promtool is missing; `make programs` fetches it")
@pytest.mark.parametrize("command", ["check metrics", "check rules alerts.yml", "test rules alerts.test.yml"])
def test_promtool_accepts(shared, command):
    metrics = shared.client().get("/metrics").body
    subprocess.run([_PROMTOOL, *command.split()], input=metrics, cwd=_RULES, check=True)
