"""check_settings.py FILE [FOLDER]: fails unless this version accepts FILE, as if it lay in FOLDER."""

import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

from rimsight.errors import RimsightError
from rimsight.station.config import load_config


def check(file: Path, folder: Path | None = None) -> None:
    if folder is None:
        load_config(file)
        return
    # Paths in the settings are relative to the file.
    with NamedTemporaryFile(dir=folder, prefix="new-", suffix=".toml") as copy:
        Path(copy.name).write_bytes(file.read_bytes())
        load_config(Path(copy.name))


if __name__ == "__main__":
    try:
        check(*map(Path, sys.argv[1:]))
    except (RimsightError, OSError) as error:
        sys.exit(str(error))
