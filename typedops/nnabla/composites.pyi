from collections.abc import Sequence
from typing import overload

from typedops.nnabla.variable import NdArray, TensorT, Variable

__all__ = ["clip_by_norm", "clip_by_value", "dot", "multi_head_attention"]

def clip_by_norm(
    x: TensorT, clip_norm: TensorT | float, axis: Sequence[int] | int | None = None
) -> TensorT: ...
def clip_by_value(x: TensorT, min: TensorT | float, max: TensorT | float) -> TensorT: ...
@overload
def dot(a: Variable, b: Variable, out: None = None) -> Variable: ...
@overload
def dot(a: NdArray, b: NdArray, out: None = None) -> NdArray: ...
@overload
def dot(a: Variable | NdArray, b: Variable | NdArray, out: Variable | NdArray) -> None: ...
def multi_head_attention(
    query: Variable,
    key: Variable,
    value: Variable,
    num_heads: int,
    q_weight: Variable,
    k_weight: Variable,
    v_weight: Variable,
    out_weight: Variable,
    q_bias: Variable | None = None,
    k_bias: Variable | None = None,
    v_bias: Variable | None = None,
    out_bias: Variable | None = None,
    attn_bias_k: Variable | None = None,
    attn_bias_v: Variable | None = None,
    dropout: float = 0.0,
    additive_mask: Variable | None = None,
    key_padding_mask: Variable | None = None,
) -> tuple[Variable, Variable]: ...
