"""Choosing the device, the precision and the default model for this machine."""

import shutil
from dataclasses import dataclass

import torch

from hermes_core.engine.cpu import has_bfloat16
from hermes_core.errors import UsageError
from hermes_core.settings import ModelSettings, Quant

CUDA_MODEL = "NousResearch/Hermes-3-Llama-3.1-8B"
CPU_MODEL = "HuggingFaceTB/SmolLM3-3B"


@dataclass(frozen=True)
class Plan:
    model_name: str
    device: str
    quant: Quant
    dtype: torch.dtype

    def __str__(self) -> str:
        dtype = str(self.dtype).removeprefix("torch.")
        precision = dtype if self.quant == "none" else f"{self.quant} with {dtype} compute"
        return f"{self.model_name} on {self.device}, {precision}"

    @property
    def extra_token_cost(self) -> float | None:
        """What one more token adds to a pass, as a share of a lone token's. None if unmeasured."""
        if self.device != "cpu" or self.quant == "nf4":
            return None
        if self.dtype != torch.bfloat16:
            return 0.35
        return 0.2 if self.quant == "int4" else 0.06


def make_plan(settings: ModelSettings) -> Plan:
    has_cuda = torch.cuda.is_available()
    in_4bit = settings.load_in_4bit is not False
    quant = settings.quant or (("nf4" if has_cuda else "int4") if in_4bit else "none")
    if not has_cuda:
        dtype = torch.bfloat16 if has_bfloat16() else torch.float32
        return Plan(settings.model_path or CPU_MODEL, "cpu", quant, dtype)
    if quant == "int4":
        raise UsageError("int4 runs on a CPU: use --quant nf4, or set CUDA_VISIBLE_DEVICES=''")
    native_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    dtype = torch.bfloat16 if native_bfloat16 else torch.float16
    return Plan(settings.model_path or CUDA_MODEL, "cuda", quant, dtype)


def unusable_driver_warning() -> str | None:
    if torch.cuda.is_available() or not shutil.which("nvidia-smi"):
        return None
    fix = (
        "update the driver, or check CUDA_VISIBLE_DEVICES"
        if torch.version.cuda
        else "install a CUDA build of torch"
    )
    return f"there is an NVIDIA driver, but torch {torch.__version__} cannot use it: {fix}"
