from rimsight.model.archive import ModelFile


def test_a_start_checks_the_configured_model_once(rig, monkeypatch):
    checks, check = [], ModelFile.__init__
    monkeypatch.setattr(ModelFile, "__init__", lambda *arguments: checks.append(check(*arguments)))
    assert (rig.start().running, len(checks)) == (1, 1)
