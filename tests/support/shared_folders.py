"""Data and models that take long to make, and are made once for all of pytest's workers."""

import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """RIMSIGHT_TEST_CACHE names a folder that keeps them between runs, until you empty it."""
    own = tmp_path_factory.getbasetemp()
    root = Path(
        os.environ.get("RIMSIGHT_TEST_CACHE") or (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own)
    )

    def folder_filled_by(name, fill):
        folder, done = root / name, root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                done.touch()
        return folder

    return folder_filled_by
