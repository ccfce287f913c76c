"""Installs without the export extra, from a wheel and from a git URL, and uses each with no torch.

    python -m tests.benchmarks.device_install DATA MODEL

MODEL is trained on DATA/steel with its table. The git install takes the committed HEAD.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rimsight.inspection.picture_files import pictures_under

ROOT = Path(__file__).parents[2]
CONFIG = (
    'station = "s"\nmodel = "m.rsm"\nstate_dir = "state"\n[source]\nkind = "folder"\npath = "new/new_type"\n'
)


def check(requirement, folder, steel, model):
    def run(*command):
        started = time.perf_counter()
        finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        return finished, f"{time.perf_counter() - started:.1f} s"

    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", requirement], check=True, capture_output=True)
    assert run("bin/python", "-c", "import torch")[0].returncode != 0
    shutil.copy(model, folder / "m.rsm")
    (folder / "new/new_type").mkdir(parents=True)
    for path in pictures_under(steel.parent / "tiles/train/crack")[:5]:
        shutil.copy(path, folder / "new/new_type")
    header = (steel / "attributes.csv").read_text().splitlines()[0]
    (folder / "row.csv").write_text(f"{header}\nnew_type{',1' * header.count(',')}\n")
    (folder / "station.toml").write_text(CONFIG)

    for title, arguments in {
        "inspect, compiling its kernels": ["inspect", "m.rsm", "new"],
        "teach a row": ["teach", "m.rsm", "--out", "row.rsm", "--attributes", "row.csv"],
        "teach 5 pictures": ["teach", "m.rsm", "--out", "five.rsm", "--examples", "new"],
        "evaluate": ["evaluate", "five.rsm", "new"],
    }.items():
        finished, seconds = run("bin/rimsight", *arguments)
        assert finished.returncode == 0, finished.stderr
        print(f"  {title}: {seconds}")
    command = ["bin/rimsight", "run", "--config", "station.toml", "--json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as station:
        verdicts = [json.loads(station.stdout.readline())["verdict"] for _ in range(5)]
        station.terminate()
    assert (verdicts, station.returncode) == (["fail"] * 5, 0)
    refusal = run("bin/rimsight", "train", "new", "--out", "x.rsm")[0]
    assert refusal.returncode == 2
    assert "'export' extra" in refusal.stderr
    print(f"  run: 5 results\n  train: {refusal.stderr.strip()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        wheel = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", scratch, ROOT]
        subprocess.run(wheel, check=True, capture_output=True)
        for name, requirement in {
            "wheel": next(Path(scratch).glob("*.whl")),
            "git": f"git+{ROOT.as_uri()}",
        }.items():
            print(name)
            check(requirement, Path(scratch, name), arguments.data.resolve() / "steel", arguments.model)


if __name__ == "__main__":
    main()
