"""Each precision's way from a checkpoint to a file of quantised tensors, and back to a network."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch
import transformers
from safetensors import safe_open
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, BitsAndBytesConfig, GgufConfig, PreTrainedModel

from hermes_core.engine.hardware import Placement, is_out_of_memory
from hermes_core.engine.quant import int4, int8, kernels
from hermes_core.engine.quant.int4 import Int4Linear
from hermes_core.engine.weights.checkpoint import Checkpoint, refuse_without_memory
from hermes_core.errors import first_line

Tensors = dict[str, torch.Tensor]
_UNPACKING_BYTES = 3.5  # for each weight of a GGUF file: itself, in bfloat16, and quantised again


def load_whole(kind: Any, source: Path | None, **options: Any) -> PreTrainedModel:
    """`from_pretrained`, but it raises ValueError where that would fill in random numbers."""
    with _quietly() as reports:
        try:
            network, found = kind.from_pretrained(
                source, output_loading_info=True, ignore_mismatched_sizes=True, **options
            )
        except RuntimeError as error:
            # A failure while quantising is named only in the report, with a traceback each.
            causes = re.findall(r"[\w.]+Error: .+", "".join(r.getMessage() for r in reports))
            cause = RuntimeError(causes[0]) if causes else error
            if is_out_of_memory(cause):
                raise MemoryError from error
            raise ValueError(first_line(cause)) from error
        if missing := sorted(found["missing_keys"]):
            unknown = sorted(found["unexpected_keys"])
            instead = f"; it has others, such as {unknown[0]}" if unknown else ""
            raise ValueError(
                f"it lacks {len(missing)} of its weights, such as {missing[0]}{instead}"
            )
        if mismatched := sorted(found["mismatched_keys"]):
            raise _wrong_shape(*mismatched[0])
    return cast(PreTrainedModel, network)


@contextmanager
def _quietly() -> Iterator[list[logging.LogRecord]]:
    """No progress bar, and transformers' reports are held back unless the block succeeds."""
    logger, reports = logging.getLogger("transformers.modeling_utils"), list[logging.LogRecord]()
    had_bars = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()  # This turns off those of downloads too.
    logger.addFilter(reports.append)  # type: ignore[arg-type]  # None drops the record.
    try:
        yield reports
    finally:
        logger.removeFilter(reports.append)  # type: ignore[arg-type]
        if had_bars:
            transformers.logging.enable_progress_bar()
    for report in reports:
        logger.handle(report)


def _wrong_shape(name: str, found: torch.Size, expected: torch.Size) -> ValueError:
    return ValueError(
        f"its weight {name} has the shape {list(found)}, but config.json says {list(expected)}"
    )


@dataclass(frozen=True)
class Weights:
    """Unquantised, and so read from the checkpoint every time."""

    placement: Placement
    checkpoint: Checkpoint
    encode: Callable[[str], list[int]]

    def pretrained(self, **options: Any) -> PreTrainedModel:
        checkpoint, source = self.checkpoint, self.checkpoint.folder
        # A device map of "auto" would spill onto the CPU without a word.
        options = {
            "dtype": self.placement.dtype,
            "device_map": {"": self.placement.device},
        } | options
        if checkpoint.gguf:
            needed = _UNPACKING_BYTES * checkpoint.shape.num_parameters()
            what, fix = f"unpacking {checkpoint.gguf.name} needs", "a smaller file, or a server"
            refuse_without_memory(needed, torch.device("cpu"), what, fix)
            tensors = _unpacked(checkpoint.gguf, source, checkpoint.config())
            return self._from_tensors(tensors, checkpoint.config(), **options)
        trust = checkpoint.trust_remote_code
        return load_whole(checkpoint.auto_class, source, trust_remote_code=trust, **options)

    def _from_tensors(self, tensors: Tensors, config: Any, **options: Any) -> PreTrainedModel:
        kind: Any = type(self.checkpoint.shape)
        own = config if isinstance(config, kind.config_class) else config.get_text_config()
        if method := options.pop("saved_as", None):
            own.update({"quantization_config": method})
        return load_whole(kind, None, config=own, state_dict=tensors, **options)


class Int4Weights(Weights):
    def quantised(self) -> Tensors:
        network = self.pretrained()
        int4.quantise(network, self.encode(int4.CALIBRATION_TEXT))
        return _tensors_of(network)

    def network(self, source: Path | Tensors) -> PreTrainedModel:
        network = self.checkpoint.skeleton(self.placement.dtype)
        network.tie_weights()
        for name, linear in int4.replaceable_layers(network).items():
            network.set_submodule(name, Int4Linear(linear))
        return _filled(network, _read(source))


class Int8Weights(Weights):
    def quantised(self) -> Tensors:
        network, tensors = self.pretrained(dtype="auto"), {}
        for name, linear in _int8_layers(network).items():
            for part, tensor in int8.quantise_weight(linear.weight.detach()).items():
                tensors[f"{name}.{part}"] = tensor
            linear.weight = None
        rest = {
            name: weight.to(self.placement.dtype) for name, weight in network.named_parameters()
        }
        return _tensors_of(network) | rest | tensors

    def network(self, source: Path | Tensors) -> PreTrainedModel:
        network, rounder = self.checkpoint.skeleton(self.placement.dtype), int8.InputRounder()
        for name, linear in _int8_layers(network).items():
            if isinstance(source, Path):  # Mapped anew, so that what was copied leaves memory.
                with safe_open(source, "pt") as file:
                    codes = file.get_tensor(f"{name}.codes")
            else:
                codes = source[f"{name}.codes"]
            network.set_submodule(name, int8.Int8Linear(linear, codes, rounder))
        kernels.forget_int8_shapes()
        return _filled(network, _read(source))


class Nf4Weights(Weights):
    def quantised(self) -> Tensors:
        network = self.pretrained(quantization_config=self._method())
        # transformers checks no shapes when it quantises.
        expected = dict(self.checkpoint.shape.named_parameters())
        for name, weight in network.named_parameters():
            shape = (getattr(weight, "quant_state", None) or weight).shape
            if name in expected and shape != expected[name].shape:
                raise _wrong_shape(name, shape, expected[name].shape)
        return _untied_state(network)

    def network(self, source: Path | Tensors) -> PreTrainedModel:
        return self._from_tensors(
            _read(source),
            self.checkpoint.config(),
            saved_as=self._method().to_dict(),
            dtype=self.placement.dtype,
            device_map={"": self.placement.device},
        )

    def _method(self) -> BitsAndBytesConfig:
        return BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=self.placement.dtype,
            bnb_4bit_use_double_quant=True,
        )


def _unpacked(file: Path, folder: Path, config: Any) -> Tensors:
    """The weights of a GGUF file, in bfloat16."""
    return _untied_state(
        load_whole(
            AutoModelForCausalLM,
            folder,
            config=config,
            gguf_file=str(file.absolute()),
            quantization_config=GgufConfig(dequantize=True),
            dtype=torch.bfloat16,
        )
    )


def _untied_state(network: PreTrainedModel) -> Tensors:
    tied = network.all_tied_weights_keys
    return {name: t.cpu() for name, t in network.state_dict().items() if name not in tied}


def _int8_layers(network: PreTrainedModel) -> dict[str, Any]:
    return {name: m for name, m in network.named_modules() if int8.Int8Linear.can_replace(m)}


def _tensors_of(network: PreTrainedModel) -> Tensors:
    """A tied output head is stored once, as the embeddings."""
    return {**dict(network.named_parameters()), **dict(network.named_buffers())}


def _read(source: Path | Tensors) -> Tensors:
    return load_file(source) if isinstance(source, Path) else source


def _filled(network: PreTrainedModel, tensors: Tensors) -> PreTrainedModel:
    network.load_state_dict(tensors, strict=False, assign=True)
    if type(network.get_output_embeddings()) is torch.nn.Linear:
        network.tie_weights()
    if any(tensor.is_meta for tensor in network.state_dict().values()):
        raise RuntimeError("some weights are missing")
    return network
