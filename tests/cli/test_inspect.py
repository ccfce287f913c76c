import json
import shutil
import subprocess
import sys

import pytest


def test_bad_pictures_are_errors_and_the_rest_go_on(rimsight, model_path, pictures, tmp_path):
    shutil.copy(pictures[0], tmp_path / "a 划痕.JPG")
    (tmp_path / "b.jpg").write_bytes(pictures[0].read_bytes()[:900])
    (tmp_path / "c.png").touch()
    shutil.copy(pictures[1], tmp_path / "d.Jpeg")
    for clutter in ("Thumbs.db", ".DS_Store", "._d.Jpeg"):
        (tmp_path / clutter).write_bytes(b"clutter")

    for paths in ([tmp_path], sorted(tmp_path.iterdir())):
        finished = rimsight("inspect", model_path, *paths, "--json")
        results = [json.loads(line) for line in finished.out.splitlines()]
        assert [result["verdict"] for result in results] == ["fail", "error", "error", "fail"]
        assert results[0]["source"].endswith("划痕.JPG")
        assert finished.status == 1


def test_the_table_names_the_defect_and_keeps_a_file_name_as_text(rimsight, model_path, pictures, tmp_path):
    shutil.copy(pictures[0], tmp_path / "a\x1b[2J.jpg")
    finished = rimsight("inspect", model_path, tmp_path)
    assert finished.status == 0
    assert pictures[0].name.split("-")[0] in finished.out
    assert "\x1b" not in finished.out
    assert "int8 on cpu" in finished.err


@pytest.mark.parametrize(
    ("model", "path", "cause"),
    [
        ("no.rsm", "picture", "cannot be read"),
        ("picture", "picture", "not a Rimsight model"),
        ("model", "nowhere", "does not exist"),
        ("model", "empty", "No pictures"),
    ],
)
def test_a_bad_argument_exits_2(rimsight, model_path, pictures, tmp_path, model, path, cause):
    paths = {"model": model_path, "picture": pictures[0], "empty": tmp_path}
    finished = rimsight("inspect", paths.get(model, model), paths.get(path, path))
    assert (finished.status, finished.out) == (2, "")
    assert cause in finished.err


def test_help_loads_no_heavy_library():
    script = "import sys, rimsight.cli.main as m; m.build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"numpy", "torch", "onnxruntime", "pydantic"} & set(loaded.stdout.split())
