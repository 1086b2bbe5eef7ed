"""Choosing the device, the precision and the default model for this machine."""

import os
import re
import shutil
import sys
from dataclasses import dataclass

import psutil
import torch

from hermes_core.engine.quant import kernels
from hermes_core.errors import UsageError, first_line
from hermes_core.settings import ModelSettings, Quant

LARGE_MODEL = "NousResearch/Hermes-3-Llama-3.1-8B"
SMALL_MODEL = "HuggingFaceTB/SmolLM3-3B"
# A card that holds the large model's weights, a full context and a pass, beside a desktop.
_LARGE_MODEL_BYTES = {"nf4": 7.9e9, "none": 19e9}
_CARD_TOKEN_COST = 0.03  # An estimate. A card's pass is mostly the reading of the weights.
_NOTABLE_SHARE = 0.4
_CUDA_BUILDS = "https://download.pytorch.org/whl/cu130"


@dataclass(frozen=True)
class Placement:
    model_name: str
    device: torch.device
    quant: Quant
    dtype: torch.dtype
    saved_as: str | None = None  # the method, if the checkpoint is quantised already
    left_whole: float = 0  # the share of the weights that cannot be quantised, as experts cannot

    def __str__(self) -> str:
        dtype = str(self.dtype).removeprefix("torch.")
        weights = self.saved_as or self.quant
        precision = dtype if weights == "none" else f"{weights} with {dtype} compute"
        if self.left_whole > _NOTABLE_SHARE:
            precision += f" ({self.left_whole:.0%} of the weights stay in {dtype})"
        return f"{self.model_name} on {self.device.type}, {precision}"

    @property
    def smaller(self) -> str:
        """The flags that would need less memory."""
        if self.quant in ("none", "int8") and not self.saved_as:
            return "--load_in_4bit or a smaller --model_path"
        return "a smaller --model_path"

    @property
    def extra_token_cost(self) -> float | None:
        """What one more token adds to a pass, as a share of a lone token's. None if unknown."""
        if self.device.type == "cuda":
            return _CARD_TOKEN_COST
        if self.quant == "nf4" or self.saved_as:
            return None
        if self.quant == "int8":
            return 0.05 if kernels.largest_int8_weight() == 127 else 0.12
        if self.dtype != torch.bfloat16:
            return 0.35
        return 0.2 if self.quant == "int4" else 0.06


def choose_placement(settings: ModelSettings) -> Placement:
    if not torch.cuda.is_available():
        has_wrong_build = not torch.version.cuda and shutil.which("nvidia-smi")
        if has_wrong_build and not settings.model_path and (fault := unusable_card()):
            raise UsageError(f"{fault}; or, to run on the CPU, give --model_path {SMALL_MODEL}")
        dtype = torch.bfloat16 if kernels.has_bfloat16() else torch.float32
        name = settings.model_path or SMALL_MODEL
        return Placement(name, torch.device("cpu"), _cpu_quant(settings), dtype)
    quant = settings.quant or ("none" if settings.load_in_4bit is False else "nf4")
    if quant not in _LARGE_MODEL_BYTES:
        raise UsageError(f"{quant} runs on a CPU: use --quant nf4, or set CUDA_VISIBLE_DEVICES=''")
    cards = [torch.device("cuda", number) for number in range(torch.cuda.device_count())]
    # By a card's size, and not by what is free just now, so that every run gets the same model.
    large = [
        card for card in cards if torch.cuda.mem_get_info(card)[1] >= _LARGE_MODEL_BYTES[quant]
    ]
    default = LARGE_MODEL if large else SMALL_MODEL
    card = max(cards if settings.model_path else large or cards, key=bytes_free)
    native_bfloat16 = torch.cuda.get_device_capability(card) >= (8, 0)
    dtype = torch.bfloat16 if native_bfloat16 else torch.float16
    return Placement(settings.model_path or default, card, quant, dtype)


def _cpu_quant(settings: ModelSettings) -> Quant:
    usable: dict[Quant, bool] = {
        "int8": kernels.has_int8(),
        "int4": kernels.has_int4(),
        "none": True,
        "nf4": True,
    }
    if settings.quant is None and settings.load_in_4bit is None:
        return next(quant for quant in usable if usable[quant])
    quant = settings.quant or ("int4" if settings.load_in_4bit else "none")
    if not usable[quant]:
        raise UsageError(f"this CPU or this torch has no {quant} kernel: use --quant none")
    return quant


def bytes_free(device: torch.device) -> int:
    if device.type == "cuda":
        torch.cuda.empty_cache()  # Loading leaves freed blocks with torch.
        return torch.cuda.mem_get_info(device)[0]
    return psutil.virtual_memory().available


def is_out_of_memory(error: BaseException) -> bool:
    """A CPU's allocator raises a plain RuntimeError."""
    is_said = re.search(
        r"(can't|cannot) allocate memory|not enough memory|out of memory|bad_alloc",
        str(error),
        re.I,
    )
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(is_said)


def device_fault(device: torch.device) -> str | None:
    """Why the device cannot compute. After some CUDA errors it cannot, until the process ends."""
    try:
        torch.ones(1, device=device).sum().item()
    except RuntimeError as error:
        return first_line(error)
    return None


def unusable_card() -> str | None:
    """Why a GPU that this machine seems to have goes unused, and the fix."""
    if torch.backends.mps.is_available():
        return "this runs on the CPU: for a Mac's GPU, serve the model and use --base_url"
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if torch.cuda.is_available() or is_hidden or not shutil.which("nvidia-smi"):
        return None
    cause = f"there is an NVIDIA driver, but torch {torch.__version__} cannot use it"
    if torch.version.cuda:
        return f"{cause}: update the driver, or check CUDA_VISIBLE_DEVICES"
    pip = f"{sys.executable} -m pip"
    return f"{cause}: run {pip} install --force-reinstall torch --index-url {_CUDA_BUILDS}"
