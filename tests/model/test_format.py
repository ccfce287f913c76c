import zipfile
from pathlib import Path

from rimsight.model.manifest import FORMAT_VERSION


def test_renaming_a_stored_field_needs_a_new_format(model_path, frame_model_path):
    """Members are named after dataclass fields, so a rename would strand users' models."""
    written = set()
    for path in (model_path, frame_model_path):
        with zipfile.ZipFile(path) as archive:
            written |= {name.replace("float/", "int8/") for name in archive.namelist()}
    listed = Path(__file__).with_name(f"format-{FORMAT_VERSION}-members.txt").read_text().split()
    assert sorted(written) == listed
