"""Whether the fast pass runs on this card, and what is remembered of that between runs.

A verdict is kept if the check measured something, or if the card or the process did not survive.
Any other failure, such as a missing compiler, is met again by the next run unless it was mended.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor

from hermes_core.engine.cuda.paged_pass import PagedPass
from hermes_core.engine.cuda.self_check import excess_error
from hermes_core.engine.disk_cache import VERDICTS
from hermes_core.engine.hardware import Placement, device_fault
from hermes_core.engine.runtime.chunks import Rows
from hermes_core.engine.runtime.model import Architecture, FastPassError, Model
from hermes_core.errors import RunError, first_line

_REVISION = 2  # Part of a verdict's key: raise it when the kernels, the pass or the check change.
_AGREES = "agrees"
_RETRY = "after an upgrade, or hermes-fc cache clear --only verdicts, it is tried again"


class FastPath:
    """`obstacle` says why the fast pass is not used. `has_failed` if it should have been."""

    def __init__(self, placement: Placement, architecture: Architecture, identity: str) -> None:
        self._device, self._has_agreed, self.has_failed = placement.device, False, False
        self.obstacle = _unsupported(placement.device, architecture)
        if not self.obstacle:
            key = identity, _software_and_card(placement.device), _REVISION
            self._file = VERDICTS.path_for(*key).with_suffix(".txt")
            with suppress(OSError):
                verdict = self._file.read_text("utf-8")
                self._has_agreed = verdict == _AGREES
                if not self._has_agreed:
                    self.obstacle, self.has_failed = verdict, True

    def __str__(self) -> str:
        if self.obstacle:
            return f"plain attention, as {self.obstacle}"
        return "paged attention and CUDA graphs"

    def install(self, model: Model) -> str | None:
        """Give the model the fast pass, once that is checked. Returns a warning if it fails now."""
        if self.obstacle:
            return None
        if not self._has_agreed:
            self._check(model)
        if self.obstacle:
            return f"using {self}"
        self._pass, model.fast_pass = PagedPass(model), self._forward
        return None

    def _forward(self, rows: Rows) -> Tensor:
        try:
            return self._pass(rows)
        except FastPassError as error:
            self._give_up(error)
            raise FastPassError(self.obstacle) from error

    def _check(self, model: Model) -> None:
        self._keep(f"an earlier run ended while it checked the paged pass; {_RETRY}")
        try:
            error = excess_error(model)
        except BaseException as failure:
            with suppress(OSError):
                self._file.unlink()
            if not isinstance(failure, Exception):  # Ctrl-C
                raise
            self._give_up(failure)
            return
        if error:
            self.obstacle = f"the paged pass differs from PyTorch's by {error:.0%}; {_RETRY}"
            self.has_failed = True
        self._keep(self.obstacle or _AGREES)

    def _give_up(self, error: Exception) -> None:
        cause = first_line(error)
        if not isinstance(error, FastPassError):
            cause = f"the paged pass failed ({cause[:200]})"
        self.obstacle, self.has_failed = "; ".join([cause, *_missing_build_tools()]), True
        if device_fault(self._device):
            self._keep(f"{cause}; {_RETRY}")
            raise RunError(f"{cause}: run again, and plain attention will be used") from error

    def _keep(self, verdict: str) -> None:
        with suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(verdict, "utf-8")


def _unsupported(device: torch.device, architecture: Architecture) -> str | None:
    if architecture.has_state:
        return "the model keeps a state of its own"
    if device.type == "cuda" and torch.cuda.get_device_capability(device) < (8, 0):
        return "the card is older than the RTX 30 series"
    if not find_spec("triton"):
        package = "triton-windows" if sys.platform == "win32" else "triton"
        return f"Triton is not installed (pip install {package})"
    return None


def _software_and_card(device: torch.device) -> list[str]:
    """What may mend or break the fast pass, beside the model, torch and transformers."""
    packages = [*metadata.packages_distributions()["triton"], "bitsandbytes"]
    found = list(map(metadata.version, packages))
    if device.type == "cuda":
        found.append(torch.cuda.get_device_name(device))
        with suppress(OSError, subprocess.SubprocessError):
            query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
            found.append(subprocess.check_output(query, text=True, timeout=10))
    return found


def _missing_build_tools() -> list[str]:
    """Triton compiles a small C module. On Windows it brings its own compiler."""
    missing = []
    if sys.platform == "linux":
        if not (os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")):
            missing.append("Triton needs a C compiler (apt install gcc)")
        if not Path(sysconfig.get_path("include"), "Python.h").exists():
            missing.append("Triton needs Python.h (apt install python3-dev)")
    return missing
