"""A GGUF file, as Ollama and LM Studio keep them. transformers unpacks it, and we quantise anew."""

import tempfile
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer

from hermes_core.errors import UsageError, first_line, require_extra
from hermes_core.files.disk_cache import WEIGHTS


def described(file: Path) -> Path:
    """A folder with the file's configuration, tokenizer and template, which are slow to read."""
    require_extra("gguf", "gguf")
    folder = WEIGHTS.path_for(str(file.resolve()), file.stat().st_mtime_ns).with_suffix("")
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=folder.parent, suffix=".partial") as scratch:
            parts: list[Any] = [AutoConfig, AutoTokenizer]
            try:
                for part in parts:
                    loaded = part.from_pretrained(scratch, gguf_file=str(file.absolute()))
                    loaded.save_pretrained(Path(scratch, "folder"))
            except Exception as error:  # A damaged file can fail anywhere in the reader.
                cause = first_line(error).rstrip(".")
                raise UsageError(
                    f"cannot load {file.name} ({cause}): "
                    "run it on llama-server or Ollama, and use --base_url"
                ) from error
            Path(scratch, "folder").replace(folder)
    return folder
