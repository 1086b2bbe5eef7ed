"""Finding a model's files: in a folder, on the hub, or in its cache if it is out of reach.

Each file is fetched by its name, as transformers does it, since a mirror may have no listing.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import hf_hub_download, model_info, try_to_load_from_cache
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)

from hermes_core.errors import RunError, UsageError, first_line

_TEMPLATE, _TOKENIZER_CONFIG = "chat_template.jinja", "tokenizer_config.json"
# The last two come last, so that a folder which has them is whole.
_SMALL_FILES = (
    "tokenizer.json",
    "tokenizer.model",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "added_tokens.json",
    "special_tokens_map.json",
    "generation_config.json",
    "additional_chat_templates/tool_use.jinja",
    _TEMPLATE,
    _TOKENIZER_CONFIG,
)
_VOCABULARY = re.compile(r"(tokenizer|vocab|tekken)\.(json|txt)|[^/]+\.(model|tiktoken)")
_LFS_POINTER = b"version https://git-lfs"
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


def gguf_file(name: str, revision: str | None = None) -> Path | None:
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
    repository, file_name = found.groups()
    if not (fetched := _current(repository, file_name, revision)):
        raise UsageError(f"{repository} has no file {file_name}")
    return fetched


def model_folder(name: str, revision: str | None = None) -> Path:
    """The folder with the model's configuration and tokenizer. Its weights may be missing."""
    if (folder := Path(name).expanduser()).exists():
        if not (folder / "config.json").is_file():
            raise UsageError(f"{name} is not a model folder: it has no config.json")
        if pointer := next(filter(_is_lfs_pointer, _needed_files(folder)), None):
            raise UsageError(
                f"{pointer} only points to its content: install Git LFS, and run git lfs pull"
            )
        return folder
    if not (config := _current(name, "config.json", revision)):
        names = f"its name and --revision {revision}" if revision else "its name"
        raise UsageError(f"there is no model or folder {name} with a config.json; check {names}")
    folder = config.parent
    if not (_has_tokenizer(folder) and _is_template_known(folder)):
        try:
            _fetch_small_files(name, folder)
        except RunError:
            # With no hub in reach, a model that another program fetched must still run.
            if not _has_tokenizer(folder) or missing_weights(folder):
                raise
    return folder


def fetch_weights(name: str, folder: Path, announce: Callable[[str], None]) -> None:
    if folder == Path(name).expanduser() or not missing_weights(folder):
        return
    commit = folder.name  # A snapshot's folder is named for it.
    _fetch_small_files(name, folder)  # Another program may have fetched only the tokenizer.
    for kind in _WEIGHTS:
        _download(name, f"{kind}.index.json", commit)
        sizes = {file: _size(name, file, commit) for file in _weight_files(folder, kind)}
        if None not in sizes.values():
            announce(f"Downloading {name} ({sum(filter(None, sizes.values())) / 1e9:.2f} GB)")
            for file in sizes:
                _download(name, file, commit)
            return
        if kind not in sizes:
            missing = next(file for file, size in sizes.items() if size is None)
            raise UsageError(f"{name} lacks {missing}, which holds some of its weights")
    raise UsageError(f"{name} has no weights: neither {' nor '.join(_WEIGHTS)}")


def missing_weights(folder: Path) -> str | None:
    """A file of weights that the folder should have, and does not."""
    missing = [
        [file for file in _weight_files(folder, kind) if not (folder / file).exists()]
        for kind in _WEIGHTS
    ]
    return missing[0][0] if all(missing) else None


def has_vocabulary(folder: Path) -> bool:
    return any(_VOCABULARY.fullmatch(file.name) for file in folder.iterdir())


def commit_of(name: str, found: Path) -> str | None:
    """The commit of the folder or file that was found for a name, if it came from the hub."""
    if found == Path(name).expanduser():
        return None
    return next(each.name for each in (found, *found.parents) if each.parent.name == "snapshots")


def fingerprint(folder: Path) -> list[tuple[str, int, int]]:
    """Changes whenever the weights or the configuration do."""
    files = [folder / "config.json", *folder.glob("*.safetensors"), *folder.glob("*model*.bin")]
    return sorted((str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files)


def _needed_files(folder: Path) -> list[Path]:
    """Those that a repository may keep in Git LFS. Of two kinds of weights, the first is read."""
    weights = list(folder.glob("model*.safetensors")) or list(folder.glob("pytorch_model*.bin"))
    return [*weights, *folder.glob("tokenizer.json")]


def _is_lfs_pointer(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_LFS_POINTER)) == _LFS_POINTER
    return False


def _has_tokenizer(folder: Path) -> bool:
    return has_vocabulary(folder) and (folder / _TOKENIZER_CONFIG).exists()


def _is_template_known(folder: Path) -> bool:
    """Whether the chat template is here, or the hub has said that there is none."""
    if (folder / _TEMPLATE).exists() or _absence_mark(folder, _TEMPLATE).exists():
        return True
    return b'"chat_template"' in (folder / _TOKENIZER_CONFIG).read_bytes()


def _absence_mark(folder: Path, file: str) -> Path:
    """Where the hub's cache notes that a snapshot has no such file."""
    return folder.parents[1] / ".no_exist" / folder.name / file


def _weight_files(folder: Path, kind: str) -> list[str]:
    index = folder / f"{kind}.index.json"
    if (folder / kind).exists() or not index.exists():  # transformers prefers the single file.
        return [kind]
    try:
        return sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
    except (ValueError, KeyError) as error:
        raise UsageError(f"{index} is damaged: copy or download it again") from error


def _fetch_small_files(name: str, folder: Path) -> None:
    listed: list[str] = []
    with suppress(Exception):  # Only a model with code or a tokenizer of its own needs the listing.
        listed = [file.rfilename for file in model_info(name, revision=folder.name).siblings or ()]
    own = [file for file in listed if re.fullmatch(rf"[^/]+\.py|{_VOCABULARY.pattern}", file)]
    for file in [*own, *_SMALL_FILES]:
        mark = _absence_mark(folder, file)
        if not mark.exists() and not _download(name, file, folder.name):
            with suppress(OSError):  # The hub's client leaves this out for some mirrors.
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.touch()


def _current(name: str, file: str, revision: str | None) -> Path | None:
    """The file as the hub has it now, or else as it was last fetched."""
    try:
        return _download(name, file, revision)
    except RunError:  # The hub's client turns to its cache for most failures, but not a proxy's.
        if isinstance(cached := try_to_load_from_cache(name, file, revision=revision), str):
            return Path(cached)
        raise


def _download(name: str, file: str, revision: str | None) -> Path | None:
    """None if the model has no such file."""
    with _hub_errors(name, file):
        return Path(hf_hub_download(name, file, revision=revision))
    return None


def _size(name: str, file: str, commit: str) -> int | None:
    """The bytes that are still to be fetched, or None if the model has no such file."""
    with _hub_errors(name, file):
        planned = hf_hub_download(name, file, revision=commit, dry_run=True)
        return (planned.file_size or 0) if planned.will_download else 0
    return None


@contextmanager
def _hub_errors(name: str, file: str) -> Iterator[None]:
    """Swallows "no such file", and turns any other failure into one line that names its cause."""
    try:
        yield
    except GatedRepoError as error:
        raise UsageError(f"{name} is gated: accept its terms, then run hf auth login") from error
    except RepositoryNotFoundError as error:  # The hub does not tell these two apart.
        raise UsageError(
            f"{name} is private, or there is no such model or folder: "
            "log in with a token that may read it (hf auth login), or check --model_path"
        ) from error
    except RevisionNotFoundError as error:
        raise UsageError(f"{name} has no such commit, tag or branch: check --revision") from error
    except HFValidationError as error:
        raise UsageError(f"{name} is neither a folder nor a model name like org/model") from error
    except Exception as error:  # The hub's client passes on its HTTP library's errors.
        # It also wraps a refusal in advice to check the connection.
        answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
        status = answer.response.status_code if isinstance(answer, HfHubHTTPError) else None
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise UsageError(
                f"the hub refused access to {file} of {name} (HTTP {status}): check that your "
                "token (hf auth login) and your mirror or proxy may read this model"
            ) from error
        if status != HTTPStatus.NOT_FOUND:
            raise RunError(f"cannot download {file} of {name}: {first_line(error)}") from error
