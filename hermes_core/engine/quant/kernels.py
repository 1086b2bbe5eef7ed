"""PyTorch's private CPU kernels, and whether this machine has them. No other module calls one."""

import ctypes
import zlib
from functools import cache

import torch
from torch import Tensor, nn

# Without VNNI, oneDNN's 1x1 convolution is up to twice as fast as its matrix product.
_ONE_BY_ONE = [1, 1], [0, 0], [1, 1], 1  # stride, padding, dilation and groups


@cache
def _cpu_has(feature: str) -> bool:
    # oneDNN's own checks say yes to CPUs that only emulate a feature, at a fraction of the speed.
    check = getattr(torch.cpu, f"_is_{feature}_supported", bool)
    return bool(check()) and torch.backends.mkldnn.is_available()


@cache
def _exist(space: str, *names: str) -> bool:
    return all(hasattr(getattr(torch.ops, space), name) for name in names)


def has_bfloat16() -> bool:
    return _cpu_has("avx512_bf16")


def has_int4() -> bool:
    return _exist("aten", "_convert_weight_to_int4pack_for_cpu", "_weight_int4pack_mm_for_cpu")


def has_int8() -> bool:
    kernel = "qlinear" if _cpu_has("vnni") else "qconv"
    return (
        _cpu_has("avx2")
        and _exist("onednn", f"{kernel}_prepack", f"{kernel}_pointwise")
        and _exist("mkldnn", "data_ptr", "_nbytes")
    )


def has_attention_weights() -> bool:
    return _exist("aten", "_scaled_dot_product_flash_attention_for_cpu")


def attention_with_weights(
    query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float
) -> tuple[Tensor, Tensor]:
    """Attention, and the logarithm of each row's sum of weights, by which parts can be merged."""
    attend = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    attended, weights = attend(query, keys, values, attn_mask=mask, scale=scale)
    return attended, weights


def largest_int8_weight() -> int:
    """The largest safe weight: without VNNI, two products are added in 16 bits."""
    return 127 if _cpu_has("vnni") else 63


def pack_int4(codes: Tensor) -> Tensor:
    packed: Tensor = torch.ops.aten._convert_weight_to_int4pack_for_cpu(codes.int(), 1)
    return packed


def multiply_int4(rows: Tensor, codes: Tensor, group: int, scales_and_zeros: Tensor) -> Tensor:
    # The kernel is fast only on bfloat16, whether or not the CPU has it.
    multiply = torch.ops.aten._weight_int4pack_mm_for_cpu
    product: Tensor = multiply(rows.bfloat16(), codes, group, scales_and_zeros)
    return product


def pack_int8(codes: Tensor) -> Tensor:
    """The bytes of oneDNN's layout. Making it takes several times as long as reading it."""
    operand = _prepacked(codes)
    return _bytes_of(operand).clone()


def int8_layout() -> int:
    """A fingerprint of `pack_int8`'s layout, which differs between CPUs."""
    codes = torch.arange(256 * 256).remainder(251).to(torch.int8).view(256, 256)
    return zlib.crc32(pack_int8(codes).numpy()[: codes.numel()].data)


def int8_operand(packed: Tensor, out_features: int, in_features: int) -> Tensor:
    """What `multiply_int8` takes, from the bytes that `pack_int8` gave."""
    operand = _blank_operand(out_features, in_features).clone()
    _bytes_of(operand).copy_(packed)
    return operand


def forget_int8_shapes() -> None:
    """Free what `int8_operand` keeps to be quick, which is a matrix of each shape."""
    _blank_operand.cache_clear()


def multiply_int8(
    rows: Tensor, operand: Tensor, scales: Tensor, bias: Tensor, dtype: torch.dtype
) -> Tensor:
    """Unsigned bytes times signed ones, each column then scaled and shifted."""
    factors = rows, 1.0, 0, operand, scales, _no_zero_point(), bias
    output: tuple[object, ...] = 1.0, 0, dtype, "none", [], ""
    if _cpu_has("vnni"):
        product: Tensor = torch.ops.onednn.qlinear_pointwise(*factors, *output)
    else:
        image = rows[None, None].permute(0, 3, 1, 2)
        image = torch.ops.onednn.qconv_pointwise(image, *factors[1:], *_ONE_BY_ONE, *output)
        product = image.permute(0, 2, 3, 1)[0, 0]
    return product


def _prepacked(codes: Tensor) -> Tensor:
    onednn = torch.ops.onednn
    if _cpu_has("vnni"):
        operand: Tensor = onednn.qlinear_prepack(codes, None)
    else:
        filters, scales = codes[..., None, None], torch.ones(len(codes))
        image_shape = [1, codes.shape[1], 1, 16]
        operand = onednn.qconv_prepack(filters, scales, 1.0, 0, *_ONE_BY_ONE, image_shape)
    return operand


@cache
def _no_zero_point() -> Tensor:
    return torch.zeros(1, dtype=torch.long)


@cache
def _blank_operand(out_features: int, in_features: int) -> Tensor:
    return _prepacked(torch.zeros(out_features, in_features, dtype=torch.int8))


def _bytes_of(operand: Tensor) -> Tensor:
    """A view of an opaque oneDNN tensor, valid for as long as that lives."""
    memory = ctypes.c_uint8 * torch.ops.mkldnn._nbytes(operand)
    address = torch.ops.mkldnn.data_ptr(operand)
    return torch.frombuffer(memory.from_address(address), dtype=torch.uint8)


class PackedLinear(nn.Module):
    """bfloat16 weights put into oneDNN's layout once, where nn.Linear does so on every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.bias = linear.bias
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 16)

    def forward(self, inputs: Tensor) -> Tensor:
        linear = torch.ops.mkldnn._linear_pointwise
        outputs: Tensor = linear(inputs, self._packed, self.bias, "none", [], "")
        return outputs


def pack_bfloat16_layers(network: nn.Module) -> None:
    if _exist("mkldnn", "_reorder_linear_weight", "_linear_pointwise"):
        for name in [name for name, _ in network.named_modules()]:
            if type(linear := network.get_submodule(name)) is nn.Linear:
                network.set_submodule(name, PackedLinear(linear))
