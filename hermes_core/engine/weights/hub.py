"""Finding a model's files, with no request to the hub when they are already on disk."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError

from hermes_core.errors import RunError, UsageError

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.py", "additional_chat_templates/*"]
_WEIGHTS = ["model.safetensors", "pytorch_model.bin"]
_OTHER_FOLDERS = ["*/*.json", "*/*.txt", "*/*.model", "*/*.py"]


def gguf_file(name: str) -> Path | None:
    """The file, if the name is that of one, or is REPOSITORY:FILE. Ollama's have no suffix."""
    if (path := Path(name).expanduser()).is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise UsageError(f"{name} is neither a model folder nor a GGUF file")
        return path
    if not name.lower().endswith(".gguf"):
        return None
    if not (found := re.fullmatch(r"([\w.-]+/[\w.-]+):(.+)", name)):
        raise UsageError(f"there is no file {name}; name one on the hub as org/model:file.gguf")
    cached = try_to_load_from_cache(found[1], found[2])
    path = (
        Path(cached)
        if isinstance(cached, str)
        else _download(found[1], [found[2]], None, None) / found[2]
    )
    if not path.exists():
        raise UsageError(f"{found[1]} has no file {found[2]}")
    return path


def model_folder(name: str) -> Path:
    """The folder with the model's configuration and tokenizer. Its weights may be missing."""
    if (folder := Path(name).expanduser()).exists():
        if not (folder / "config.json").is_file():
            raise UsageError(f"{name} is not a model folder: it has no config.json")
        return folder
    try:
        config = try_to_load_from_cache(name, "config.json")
    except HFValidationError as error:
        raise UsageError(f"{name} is neither a folder nor a model name like org/model") from error
    if isinstance(config, str):
        folder = Path(config).parent
        has_vocabulary = any((folder / f"tokenizer.{kind}").exists() for kind in ("json", "model"))
        if has_vocabulary and (folder / "tokenizer_config.json").exists():
            return folder
    return _download(name, _SMALL_FILES, None, None)


def fetch_weights(name: str, folder: Path, announce: Callable[[str], None]) -> None:
    if folder == Path(name).expanduser():
        return
    if any(_are_here(folder, _weight_files(folder, kind)) for kind in _WEIGHTS):
        return
    revision = folder.name  # A snapshot is named for it.
    _download(name, _SMALL_FILES, revision, None)  # Another program may have left out the index.
    for kind in _WEIGHTS:
        _download(name, files := _weight_files(folder, kind), revision, announce)
        if _are_here(folder, files):
            return


def _weight_files(folder: Path, kind: str) -> list[str]:
    if not (index := folder / f"{kind}.index.json").exists():
        return [kind]
    return sorted(set(json.loads(index.read_bytes())["weight_map"].values()))


def _are_here(folder: Path, files: list[str]) -> bool:
    return all((folder / file).exists() for file in files)


def revision(name: str, folder: Path) -> object:
    """Tells one version of a model from another, even before its weights are fetched."""
    if folder != Path(name).expanduser():
        return folder.name
    return sorted((file.name, file.stat().st_mtime_ns) for file in folder.glob("*.*"))


def fingerprint(folder: Path) -> list[tuple[str, int, int]]:
    """Changes whenever the weights or the configuration do."""
    files = [folder / "config.json", *folder.glob("*.safetensors"), *folder.glob("*model*.bin")]
    return sorted((str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files)


def _download(
    name: str, patterns: list[str], revision: str | None, announce: Callable[[str], None] | None
) -> Path:
    try:
        if announce:
            planned = snapshot_download(
                name, revision=revision, allow_patterns=patterns, dry_run=True
            )
            if size := sum(file.file_size or 0 for file in planned if file.will_download):
                announce(f"Downloading {name} ({size / 1e9:.2f} GB)")
        return Path(
            snapshot_download(
                name,
                revision=revision,
                allow_patterns=patterns,
                ignore_patterns=_OTHER_FOLDERS,
            )
        )
    except GatedRepoError as error:
        raise UsageError(f"{name} is gated: accept its terms, then run hf auth login") from error
    except RepositoryNotFoundError as error:
        raise UsageError(f"there is no model or folder {name}; check --model_path") from error
    except Exception as error:  # The hub's client passes on its HTTP library's errors.
        raise RunError(f"cannot download {name}: {str(error).splitlines()[0]}") from error
