"""Root's commands must leave no file that the station's own user cannot change."""

import os
import pwd
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def as_owner_of(folder: Path) -> Iterator[None]:
    """Root acts as the folder's owner. It holds for every thread, so it is for commands only."""
    owner = next(path for path in (folder, *folder.absolute().parents) if path.exists()).stat()
    with ExitStack() as undo:
        if os.geteuid() == 0 and owner.st_uid != 0:
            groups = [owner.st_gid]
            with suppress(KeyError):
                groups = os.getgrouplist(pwd.getpwuid(owner.st_uid).pw_name, owner.st_gid)
            undo.callback(os.setgroups, os.getgroups())
            os.setgroups(groups)
            undo.callback(os.setegid, os.getegid())
            os.setegid(owner.st_gid)
            undo.callback(os.seteuid, 0)
            os.seteuid(owner.st_uid)
        yield
