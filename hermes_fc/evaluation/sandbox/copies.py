"""The sandboxed data, and each task's own copy of it."""

import os
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from stat import S_ISDIR, S_ISREG

import filelock

from hermes_core.errors import RunError, UsageError
from hermes_core.limits import MAX_SANDBOX_BYTES, MAX_SANDBOX_FILES
from hermes_fc.evaluation.sandbox.changes import Change, compare, is_database
from hermes_fc.evaluation.sandbox.mirror import Mirror, is_inside
from hermes_fc.evaluation.sandbox.watch import OutsideChangeError

Stamps = dict[Path, tuple[int, ...]]  # each file's size and time of change; a folder has neither
_PREFIX = "hermes-fc-tasks-"
_BESIDE_A_DATABASE = ("-wal", "-journal", "-shm")
_MOST_LINKS = 200  # A folder above the project with more entries, such as /tmp, is not mirrored.


class Sandbox:
    """A snapshot of the user's paths, taken when the experiment began, without `out`."""

    def __init__(self, paths: Sequence[Path], out: Path | None = None) -> None:
        if missing := [path for path in paths if not path.exists()]:
            raise UsageError(
                f"--sandbox {missing[0]} does not exist; create it, or name its folder"
            )
        real = {path.resolve() for path in paths}
        self.paths = tuple(sorted(path for path in real if not is_inside(path, real - {path})))
        self._out = out and out.resolve()
        self.stamps = self._stamps_now()
        self.size = sum(stamp[0] for stamp in self.stamps.values() if stamp)
        self._folder = tempfile.TemporaryDirectory(dir=_scratch_folder())
        self.master = Mirror(Path(self._folder.name), self.paths)
        try:
            for path in self.stamps:
                _snapshot(path, self.master.redirected(path))
        except OSError as error:
            raise UsageError(
                f"--sandbox: cannot copy {error.filename}: {error.strerror}"
            ) from error

    def check_untouched(self) -> None:
        """Raise if an original changed. Native code or a server can escape our redirection."""
        stamps = self._stamps_now().items() ^ self.stamps.items()
        if changed := [
            path for path, _ in stamps if not (self._out and self._out.is_relative_to(path))
        ]:
            raise OutsideChangeError(
                f"the original of {min(changed)} changed during the experiment. If a tool did it, "
                "have the tool find it by a relative path"
            )

    def _is_ours(self, path: Path) -> bool:
        """Whether the path is our own output: the results, or a config's journal and backups."""
        out = self._out
        names = (
            (f"{out.name}.", f"{out.stem}.journal.") if out and path.parent == out.parent else ()
        )
        return path in (out, _scratch_folder()) or path.name.startswith(names)

    def _stamps_now(self) -> Stamps:
        stamps, size = {}, 0
        for path, stamp in _walk(self.paths, self._is_ours, follows_links=True):
            stamps[path], size = stamp, size + (stamp[0] if stamp else 0)
            if len(stamps) > MAX_SANDBOX_FILES or size > MAX_SANDBOX_BYTES:
                raise UsageError(
                    f"--sandbox is over the limit of {MAX_SANDBOX_BYTES // 10**6:,} MB or "
                    f"{MAX_SANDBOX_FILES:,} files, at {path}; name only what the tools change"
                )
        return stamps


class TaskFolder:
    """A task's temporary folder, and its mirror of the disk.

    The mirror holds copies of the sandbox and of the `code` files, and links to what lies around
    those and the `working_folders`. So a path that starts at any of them leads to the copy.
    """

    def __init__(
        self, sandbox: Sandbox, code: Collection[Path], working_folders: Collection[Path]
    ) -> None:
        self._sandbox, self._folder = sandbox, tempfile.TemporaryDirectory(dir=_scratch_folder())
        self.path = Path(self._folder.name)
        self.mirror = Mirror(self.path / "root", sandbox.paths)
        self._around: set[Path] = set()  # the mirror's folders that are not sandboxed
        self._originals: dict[Path, Path] = {}  # what each of the mirror's files is compared with
        self._compared: dict[tuple[Path, object], list[Change]] = {}
        try:
            if sandbox.paths:
                self._fill([path.resolve() for path in code], map(Path.resolve, working_folders))
        except OSError as error:
            raise RunError(f"cannot copy the sandbox to {self.path}: {error.strerror}") from error
        self._start = self._stamps()

    def begin(self) -> None:
        """Count changes from now on. What the tools did as they loaded is not the model's doing."""
        before, self._start = self._start, self._stamps()
        for number, path in enumerate(self._start):
            if self._start[path] != before.get(path):
                self._real(path)
                self._originals[path] = self.path / "loaded" / str(number)
                _snapshot(path, self._originals[path])

    def changes(self) -> list[Change]:
        stamps, found = self._stamps(), []
        for path in sorted(dict(stamps.items() ^ self._start.items())):
            real = self._real(path)
            if (key := (path, stamps.get(path))) not in self._compared:
                before = self._originals[path] if path in self._start else None
                after, name = path if path in stamps else None, Path(os.path.relpath(real))
                self._compared[key] = compare(name.as_posix(), before, after, self.mirror.root)
            found += self._compared[key]
        return found

    def remove(self) -> None:
        with suppress(OSError):  # What is still in use goes with the scratch folder.
            self._folder.cleanup()

    def _real(self, changed: Path) -> Path:
        """A changed file's real path. Raises if it lies outside the sandbox."""
        real = Path(self.mirror.for_model(str(changed)))
        if not is_inside(real, self._sandbox.paths):
            raise OutsideChangeError.of_file("a tool", real)
        return real

    def _fill(self, code: Sequence[Path], working_folders: Iterable[Path]) -> None:
        sandbox, root = self._sandbox, self.mirror.root
        starts = {*working_folders, *(path.parent for path in (*code, *sandbox.paths))}
        folders = {each for start in starts for each in (start, *start.parents)}
        folders = {folder for folder in folders if not is_inside(folder, sandbox.paths)}
        mirrored = {folder: root.joinpath(*folder.parts[1:]) for folder in folders}
        self._around = set(mirrored.values())
        for folder in self._around:
            folder.mkdir(parents=True, exist_ok=True)
        for path in sandbox.stamps:
            copy = Path(self.mirror.redirected(path))
            self._originals[copy] = Path(sandbox.master.redirected(path))
            _clone(self._originals[copy], copy)
        # A link would lead `Path(__file__).resolve()` back to the original.
        for file in {*code, *(each.resolve() for f in code for each in f.parent.glob("*.py"))}:
            if file.parent in folders and file not in sandbox.paths:
                self._originals[self.mirror.of(file)] = file
                _clone(file, self.mirror.of(file))
        project = Path(os.path.commonpath(starts))
        for folder in folders:
            with suppress(OSError):  # It may not be listed, or Windows may not allow links.
                entries = list(os.scandir(folder))
                if folder.is_relative_to(project) or len(entries) <= _MOST_LINKS:
                    self._link(entries, mirrored[folder])

    def _link(self, entries: Iterable[os.DirEntry[str]], folder: Path) -> None:
        for entry in entries:
            target = os.path.realpath(entry) if entry.is_symlink() else entry.path
            if not entry.name.endswith(_BESIDE_A_DATABASE):
                with suppress(FileExistsError):
                    (folder / entry.name).symlink_to(self.mirror.redirected(target))

    def _stamps(self) -> Stamps:
        found = (
            _walk([self.mirror.root], lambda _: False, follows_links=False) if self._around else ()
        )
        return {path: stamp for path, stamp in found if path not in self._around}


def _walk(
    paths: Iterable[Path], skips: Callable[[Path], bool], *, follows_links: bool
) -> Iterator[tuple[Path, tuple[int, ...]]]:
    """Each file and folder with its stamp. A database's log counts as part of the database."""
    for path in paths:
        if skips(path) or path.name == "__pycache__":
            continue
        if path.name.endswith(_BESIDE_A_DATABASE) and is_database(
            Path(str(path).rpartition("-")[0])
        ):
            continue
        with suppress(FileNotFoundError):
            status = path.stat(follow_symlinks=follows_links)
            if S_ISDIR(status.st_mode):
                yield path, ()
                with os.scandir(path) as entries:
                    inner = [Path(e) for e in entries if follows_links or not e.is_symlink()]
                yield from _walk(sorted(inner), skips, follows_links=follows_links)
            elif S_ISREG(status.st_mode):
                yield path, (status.st_size, status.st_mtime_ns, *_stamp_of_log(path))


def _stamp_of_log(path: Path) -> tuple[int, ...]:
    with suppress(OSError):
        if (log := Path(f"{path}-wal").stat()).st_size:
            return log.st_size, log.st_mtime_ns
    return ()


def _snapshot(source: Path, target: Path) -> None:
    """Copy a file that may be in use. A database's log is merged into the copy."""
    target = Path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    _clone(source, target)
    if logs := [end for end in ("-wal", "-journal") if Path(f"{source}{end}").is_file()]:
        for end in logs:
            _clone(Path(f"{source}{end}"), Path(f"{target}{end}"))
        with suppress(sqlite3.Error), closing(sqlite3.connect(target)) as database:
            database.execute("PRAGMA schema_version")


def _clone(source: Path, target: Path) -> None:
    """Share the file's blocks where the file system can, as Btrfs and XFS can, or else copy it."""
    if source.is_dir():
        target.mkdir(exist_ok=True)
        return
    if sys.platform == "linux":
        with suppress(OSError), source.open("rb") as old, target.open("wb") as new:
            while os.copy_file_range(old.fileno(), new.fileno(), MAX_SANDBOX_BYTES):
                pass
            shutil.copystat(source, target)
            return
    shutil.copy2(source, target)


def free_bytes() -> int:
    return shutil.disk_usage(_scratch_folder()).free


@cache
def _scratch_folder() -> Path:
    return Path(_locked_folder()[0].name).resolve()


@cache
def _locked_folder() -> tuple[tempfile.TemporaryDirectory[str], filelock.BaseFileLock]:
    """This program's folder for copies. One whose lock is free was left by a killed program."""
    for lock in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/lock"):
        with suppress(OSError), filelock.FileLock(lock, timeout=0):
            shutil.rmtree(lock.parent, ignore_errors=True)
    folder = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
    (held := filelock.FileLock(Path(folder.name, "lock"), thread_local=False)).acquire()
    return folder, held
