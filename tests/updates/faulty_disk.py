"""Numbers each operation on a station's models and lessons, and knows what a power cut would leave."""

import errno
import io
import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

_WATCHED = ("models", "lessons")
_open, _io_open = os.open, io.open


def io_error():
    raise OSError(errno.EIO, os.strerror(errno.EIO))


def restore(state_dir, image):
    for name in _WATCHED:
        shutil.rmtree(state_dir / name, ignore_errors=True)
    for name, content in image:
        (state_dir / name).mkdir() if content is None else (state_dir / name).write_bytes(content)


class FaultyDisk:
    """`before(disk)` runs ahead of each open, first read, write, sync, rename, removal and new folder.

    A file's content lasts only once the file is synced, and its name only once its folder is.
    """

    def __init__(self, state_dir, before=lambda disk: None, skips_sync=lambda path: False):
        self.root, self.operations = state_dir, []
        self._before, self._skips_sync = before, skips_sync
        self._names, self._contents, self._pins = {}, {}, {}
        self._undo = ExitStack()

    def __enter__(self):
        self._note_synced(self.root)
        for path in (path for name in _WATCHED for path in self.root.glob(f"{name}/**/")):
            self._note_synced(path)
        self._contents = {inode: self._read(inode) for inode in self._pins}
        for name in ("open", "replace", "unlink", "mkdir", "rmdir"):
            self._undo.enter_context(patch.object(os, name, self._counted(name, getattr(os, name))))
        self._undo.enter_context(patch.object(os, "fsync", self._fsync))
        self._undo.enter_context(patch.object(io, "open", self._open))
        return self

    def __exit__(self, *_):
        self._undo.close()
        for descriptor in self._pins.values():
            os.close(descriptor)

    def images(self):
        """What the next start may find. Each is a sorted tuple of (name, content, or None for a folder)."""
        now, synced = self._tree(self._listing), self._tree(lambda folder: self._names.get(folder, {}))
        # A disk may write names in any order, so each change is also tried as the only one that lasted.
        alone = [
            {**synced, name: now.get(name, 0)}
            for name in sorted(now | synced)
            if now.get(name, 0) != synced.get(name, 0)
        ]

        def image(tree, content):
            return tuple(
                (name, inode and content(inode))
                for name, inode in sorted(tree.items())
                if inode != 0 and ("/" not in name or tree.get(name.rpartition("/")[0], 0) is None)
            )

        cut = [image(tree, lambda inode: self._contents.get(inode, b"")) for tree in (synced, now, *alone)]
        return {
            "kill": image(now, self._read),
            "names lost": cut[0],
            "data lost": cut[1],
            **dict(enumerate(cut[2:])),
        }

    def _tree(self, listing, folder=None):
        folder, tree = folder or self.root, {}
        for name, inode in listing(folder).items():
            tree[str((folder / name).relative_to(self.root))] = inode
            tree |= {} if inode else self._tree(listing, folder / name)
        return tree

    def _listing(self, folder):
        paths = [path for path in folder.iterdir() if folder != self.root or path.name in _WATCHED]
        return {path.name: None if path.is_dir() else self._pin(path) for path in paths}

    def _pin(self, path):
        """An open file keeps its inode's number from being used again."""
        if (inode := path.stat().st_ino) not in self._pins:
            self._pins[inode] = _open(path, os.O_RDONLY)
        return inode

    def _read(self, inode):
        return os.pread(self._pins[inode], os.fstat(self._pins[inode]).st_size, 0)

    def _note_synced(self, path):
        if path.is_dir():
            self._names[path] = self._listing(path)
        else:
            self._contents[self._pin(path)] = self._read(self._pin(path))

    def _watches(self, path):
        return str(path).startswith(tuple(f"{self.root}/{name}" for name in _WATCHED))

    def _count(self, operation, path):
        self.operations.append(f"{operation} {Path(path).name}")
        self._before(self)

    def _counted(self, operation, real):
        def call(path, *arguments, **options):
            if self._watches(path):
                self._count(operation, path)
            return real(path, *arguments, **options)

        return call

    def _fsync(self, descriptor):
        path = Path(f"/proc/self/fd/{descriptor}").readlink()
        if path == self.root or self._watches(path):
            self._count("sync", path)
            if not self._skips_sync(path):
                self._note_synced(path)

    def _open(self, path, mode="r", *arguments, **options):
        if not self._watches(path):
            return _io_open(path, mode, *arguments, **options)
        count = self._count

        class File(io.FileIO):
            is_unread = True

            def write(self, data):
                # In two halves, so that a fault can tear it.
                half = super().write(data[: len(data) // 2])
                count("write", path)
                return half + super().write(data[half:])

            def readinto(self, buffer):
                self.first_read()
                return super().readinto(buffer)

            def readall(self):
                self.first_read()
                return super().readall()

            def first_read(self):
                if self.is_unread:
                    self.is_unread = False
                    count("read", path)

        count("open", path)
        return io.BufferedReader(File(path)) if mode == "rb" else _Gathering(File(path, mode))


class _Gathering(io.BytesIO):
    """Writes when it is synced or closed. A zip file's seeks would make hundreds of operations alike."""

    def __init__(self, raw):
        super().__init__()
        self._raw, self._written = raw, 0

    def fileno(self):
        self._write_out()
        return self._raw.fileno()

    def close(self):
        if not self.closed:
            with self._raw, ExitStack() as closing:
                closing.callback(super().close)
                self._write_out()

    def _write_out(self):
        if rest := self.getvalue()[self._written :]:
            self._written += len(rest)
            self._raw.write(rest)
