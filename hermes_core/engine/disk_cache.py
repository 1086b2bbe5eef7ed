"""The folders of files that can always be made again: prompt prefixes and quantised weights."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import xxhash

from hermes_core.files.reading import cache_dir

_ABANDONED_AFTER_SECONDS = 3600


@dataclass(frozen=True)
class DiskCache:
    name: str
    max_bytes: int

    @property
    def folder(self) -> Path:
        return cache_dir() / self.name

    def path_for(self, *key: object) -> Path:
        return self.folder / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()}.safetensors"

    def entries(self) -> dict[Path, os.stat_result]:
        """The files, most recently used first."""
        found = {}
        for path in self.folder.glob("*.safetensors"):
            with suppress(FileNotFoundError):  # Another process may be making room.
                found[path] = path.stat()
        return dict(sorted(found.items(), key=lambda entry: -entry[1].st_mtime_ns))

    def clear(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder)

    def is_intact(self, path: Path) -> bool:
        """Whether the entry is there, bit for bit as it was written. It then counts as used."""
        try:
            is_whole = _checksum_file(path).read_bytes() == _checksum(path)
        except OSError:
            return False
        with suppress(OSError):
            os.utime(path)
        return is_whole

    def write(self, path: Path, save: Callable[[Path], None]) -> None:
        """Write an entry whole or not at all, then drop the least recently used past the cap."""
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=self.folder, suffix=".partial") as scratch:
            save(Path(scratch, "entry"))
            _checksum_file(path).write_bytes(_checksum(Path(scratch, "entry")))
            Path(scratch, "entry").replace(path)
        total = 0
        for entry, stat in self.entries().items():
            total += stat.st_size
            if total > self.max_bytes and entry != path:
                entry.unlink(missing_ok=True)
                _checksum_file(entry).unlink(missing_ok=True)
        for leftover in self.folder.glob("*.partial"):  # from a process that was killed
            with suppress(OSError):
                if time.time() - leftover.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    shutil.rmtree(leftover)


def _checksum_file(entry: Path) -> Path:
    return entry.with_suffix(".xxh3")


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).digest()


PREFIXES = DiskCache("prefixes", max_bytes=4 * 10**9)
WEIGHTS = DiskCache("weights", max_bytes=20 * 10**9)
VERDICTS = DiskCache("verdicts", max_bytes=0)  # of the fast pass's check of itself
