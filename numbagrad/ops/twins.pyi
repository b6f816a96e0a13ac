# Written by tools/generate_stubs.py; run that after changing a method.
# mypy: disable-error-code="misc, override"
from collections.abc import Sequence

from numbagrad.core.dtype import DTypeLike
from numbagrad.core.tensor import Ints, Operand, Scalar, Tensor

__all__ = [
    "abs_",
    "acos_",
    "acosh_",
    "add_",
    "addmm_",
    "asin_",
    "asinh_",
    "atan_",
    "atanh_",
    "baddbmm_",
    "bitwise_and_",
    "bitwise_invert_",
    "bitwise_left_shift_",
    "bitwise_not_",
    "bitwise_or_",
    "bitwise_right_shift_",
    "bitwise_xor_",
    "cast_",
    "ceil_",
    "clamp_",
    "clip_",
    "copysign_",
    "cos_",
    "cosh_",
    "cumprod_",
    "cumsum_",
    "digamma_",
    "div_",
    "divide_",
    "equal_",
    "erf_",
    "erfinv_",
    "exp_",
    "expm1_",
    "fill_diagonal_tensor_",
    "flatten_",
    "floor_",
    "floor_divide_",
    "floor_mod_",
    "frac_",
    "gammainc_",
    "gammaincc_",
    "gammaln_",
    "gcd_",
    "greater_equal_",
    "greater_than_",
    "hypot_",
    "i0_",
    "index_add_",
    "index_fill_",
    "index_put_",
    "lcm_",
    "ldexp_",
    "lerp_",
    "less_",
    "less_equal_",
    "less_than_",
    "lgamma_",
    "log1p_",
    "log2_",
    "log10_",
    "log_",
    "logical_and_",
    "logical_not_",
    "logical_or_",
    "logical_xor_",
    "logit_",
    "masked_fill_",
    "masked_scatter_",
    "mod_",
    "mul_",
    "multigammaln_",
    "multiply_",
    "nan_to_num_",
    "neg_",
    "not_equal_",
    "polygamma_",
    "pow_",
    "put_along_axis_",
    "reciprocal_",
    "remainder_",
    "renorm_",
    "reshape_",
    "round_",
    "rsqrt_",
    "scale_",
    "scatter_",
    "scatter_add_",
    "sigmoid_",
    "sin_",
    "sinc_",
    "sinh_",
    "sqrt_",
    "square_",
    "squeeze_",
    "sub_",
    "subtract_",
    "t_",
    "tan_",
    "tanh_",
    "transpose_",
    "tril_",
    "triu_",
    "trunc_",
    "unsqueeze_",
    "where_",
]

def abs_(x: Tensor, name: str | None = None) -> Tensor:
    """``abs`` in place; returns the tensor that it changed."""

def acos_(x: Tensor, name: str | None = None) -> Tensor:
    """``acos`` in place; returns the tensor that it changed."""

def acosh_(x: Tensor, name: str | None = None) -> Tensor:
    """``acosh`` in place; returns the tensor that it changed."""

def add_(x: Operand, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
    """``add`` in place; returns the tensor that it changed."""

def addmm_(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """``addmm`` in place; returns the tensor that it changed."""

def asin_(x: Tensor, name: str | None = None) -> Tensor:
    """``asin`` in place; returns the tensor that it changed."""

def asinh_(x: Tensor, name: str | None = None) -> Tensor:
    """``asinh`` in place; returns the tensor that it changed."""

def atan_(x: Tensor, name: str | None = None) -> Tensor:
    """``atan`` in place; returns the tensor that it changed."""

def atanh_(x: Tensor, name: str | None = None) -> Tensor:
    """``atanh`` in place; returns the tensor that it changed."""

def baddbmm_(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """``baddbmm`` in place; returns the tensor that it changed."""

def bitwise_and_(
    x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``bitwise_and`` in place; returns the tensor that it changed."""

def bitwise_invert_(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """``bitwise_invert`` in place; returns the tensor that it changed."""

def bitwise_left_shift_(
    x: Operand,
    y: Operand,
    is_arithmetic: bool = True,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """``bitwise_left_shift`` in place; returns the tensor that it changed."""

def bitwise_not_(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """``bitwise_not`` in place; returns the tensor that it changed."""

def bitwise_or_(
    x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``bitwise_or`` in place; returns the tensor that it changed."""

def bitwise_right_shift_(
    x: Operand,
    y: Operand,
    is_arithmetic: bool = True,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """``bitwise_right_shift`` in place; returns the tensor that it changed."""

def bitwise_xor_(
    x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``bitwise_xor`` in place; returns the tensor that it changed."""

def cast_(x: Tensor, dtype: DTypeLike) -> Tensor:
    """``cast`` in place; returns the tensor that it changed."""

def ceil_(x: Tensor, name: str | None = None) -> Tensor:
    """``ceil`` in place; returns the tensor that it changed."""

def clamp_(
    x: Tensor, min: Operand | None = None, max: Operand | None = None, name: str | None = None
) -> Tensor:
    """``clamp`` in place; returns the tensor that it changed."""

def clip_(
    x: Tensor, min: Operand | None = None, max: Operand | None = None, name: str | None = None
) -> Tensor:
    """``clip`` in place; returns the tensor that it changed."""

def copysign_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``copysign`` in place; returns the tensor that it changed."""

def cos_(x: Tensor, name: str | None = None) -> Tensor:
    """``cos`` in place; returns the tensor that it changed."""

def cosh_(x: Tensor, name: str | None = None) -> Tensor:
    """``cosh`` in place; returns the tensor that it changed."""

def cumprod_(
    x: Tensor, dim: int | None = None, *, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """``cumprod`` in place; returns the tensor that it changed."""

def cumsum_(
    x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """``cumsum`` in place; returns the tensor that it changed."""

def digamma_(x: Tensor, name: str | None = None) -> Tensor:
    """``digamma`` in place; returns the tensor that it changed."""

def div_(
    x: Operand, y: Operand, name: str | None = None, *, rounding_mode: str | None = None
) -> Tensor:
    """``div`` in place; returns the tensor that it changed."""

def divide_(
    x: Operand, y: Operand, name: str | None = None, *, rounding_mode: str | None = None
) -> Tensor:
    """``divide`` in place; returns the tensor that it changed."""

def equal_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``equal`` in place; returns the tensor that it changed."""

def erf_(x: Tensor, name: str | None = None) -> Tensor:
    """``erf`` in place; returns the tensor that it changed."""

def erfinv_(x: Tensor, name: str | None = None) -> Tensor:
    """``erfinv`` in place; returns the tensor that it changed."""

def exp_(x: Tensor, name: str | None = None) -> Tensor:
    """``exp`` in place; returns the tensor that it changed."""

def expm1_(x: Tensor, name: str | None = None) -> Tensor:
    """``expm1`` in place; returns the tensor that it changed."""

def fill_diagonal_tensor_(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    """``fill_diagonal_tensor`` in place; returns the tensor that it changed."""

def flatten_(
    x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None
) -> Tensor:
    """``flatten`` in place; returns the tensor that it changed."""

def floor_(x: Tensor, name: str | None = None) -> Tensor:
    """``floor`` in place; returns the tensor that it changed."""

def floor_divide_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``floor_divide`` in place; returns the tensor that it changed."""

def floor_mod_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``floor_mod`` in place; returns the tensor that it changed."""

def frac_(x: Tensor, name: str | None = None) -> Tensor:
    """``frac`` in place; returns the tensor that it changed."""

def gammainc_(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """``gammainc`` in place; returns the tensor that it changed."""

def gammaincc_(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """``gammaincc`` in place; returns the tensor that it changed."""

def gammaln_(x: Tensor, name: str | None = None) -> Tensor:
    """``gammaln`` in place; returns the tensor that it changed."""

def gcd_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``gcd`` in place; returns the tensor that it changed."""

def greater_equal_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``greater_equal`` in place; returns the tensor that it changed."""

def greater_than_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``greater_than`` in place; returns the tensor that it changed."""

def hypot_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``hypot`` in place; returns the tensor that it changed."""

def i0_(x: Tensor, name: str | None = None) -> Tensor:
    """``i0`` in place; returns the tensor that it changed."""

def index_add_(
    x: Tensor, index: Tensor, axis: int, value: Tensor, alpha: Scalar = 1, name: str | None = None
) -> Tensor:
    """``index_add`` in place; returns the tensor that it changed."""

def index_fill_(
    x: Tensor, index: Tensor, axis: int, value: Scalar | Tensor, name: str | None = None
) -> Tensor:
    """``index_fill`` in place; returns the tensor that it changed."""

def index_put_(
    x: Tensor,
    indices: Sequence[Tensor],
    value: Tensor,
    accumulate: bool = False,
    name: str | None = None,
) -> Tensor:
    """``index_put`` in place; returns the tensor that it changed."""

def lcm_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``lcm`` in place; returns the tensor that it changed."""

def ldexp_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``ldexp`` in place; returns the tensor that it changed."""

def lerp_(x: Tensor, y: Tensor, weight: Tensor | Scalar, name: str | None = None) -> Tensor:
    """``lerp`` in place; returns the tensor that it changed."""

def less_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``less`` in place; returns the tensor that it changed."""

def less_equal_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``less_equal`` in place; returns the tensor that it changed."""

def less_than_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``less_than`` in place; returns the tensor that it changed."""

def lgamma_(x: Tensor, name: str | None = None) -> Tensor:
    """``lgamma`` in place; returns the tensor that it changed."""

def log10_(x: Tensor, name: str | None = None) -> Tensor:
    """``log10`` in place; returns the tensor that it changed."""

def log1p_(x: Tensor, name: str | None = None) -> Tensor:
    """``log1p`` in place; returns the tensor that it changed."""

def log2_(x: Tensor, name: str | None = None) -> Tensor:
    """``log2`` in place; returns the tensor that it changed."""

def log_(x: Tensor, name: str | None = None) -> Tensor:
    """``log`` in place; returns the tensor that it changed."""

def logical_and_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``logical_and`` in place; returns the tensor that it changed."""

def logical_not_(x: Tensor, name: str | None = None) -> Tensor:
    """``logical_not`` in place; returns the tensor that it changed."""

def logical_or_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``logical_or`` in place; returns the tensor that it changed."""

def logical_xor_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``logical_xor`` in place; returns the tensor that it changed."""

def logit_(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    """``logit`` in place; returns the tensor that it changed."""

def masked_fill_(
    x: Tensor, mask: Tensor, value: Scalar | Tensor, name: str | None = None
) -> Tensor:
    """``masked_fill`` in place; returns the tensor that it changed."""

def masked_scatter_(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """``masked_scatter`` in place; returns the tensor that it changed."""

def mod_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``mod`` in place; returns the tensor that it changed."""

def mul_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``mul`` in place; returns the tensor that it changed."""

def multigammaln_(x: Tensor, p: int, name: str | None = None) -> Tensor:
    """``multigammaln`` in place; returns the tensor that it changed."""

def multiply_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``multiply`` in place; returns the tensor that it changed."""

def nan_to_num_(
    x: Tensor,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    name: str | None = None,
) -> Tensor:
    """``nan_to_num`` in place; returns the tensor that it changed."""

def neg_(x: Tensor, name: str | None = None) -> Tensor:
    """``neg`` in place; returns the tensor that it changed."""

def not_equal_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``not_equal`` in place; returns the tensor that it changed."""

def polygamma_(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """``polygamma`` in place; returns the tensor that it changed."""

def pow_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``pow`` in place; returns the tensor that it changed."""

def put_along_axis_(
    arr: Tensor,
    indices: Tensor,
    values: Scalar | Tensor,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """``put_along_axis`` in place; returns the tensor that it changed."""

def reciprocal_(x: Tensor, name: str | None = None) -> Tensor:
    """``reciprocal`` in place; returns the tensor that it changed."""

def remainder_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``remainder`` in place; returns the tensor that it changed."""

def renorm_(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """``renorm`` in place; returns the tensor that it changed."""

def reshape_(x: Tensor, shape: Ints, *more: int, name: str | None = None) -> Tensor:
    """``reshape`` in place; returns the tensor that it changed."""

def round_(x: Tensor, decimals: int = 0, name: str | None = None) -> Tensor:
    """``round`` in place; returns the tensor that it changed."""

def rsqrt_(x: Tensor, name: str | None = None) -> Tensor:
    """``rsqrt`` in place; returns the tensor that it changed."""

def scale_(
    x: Tensor,
    scale: Operand = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """``scale`` in place; returns the tensor that it changed."""

def scatter_(
    x: Tensor, index: Tensor, updates: Tensor, overwrite: bool = True, name: str | None = None
) -> Tensor:
    """``scatter`` in place; returns the tensor that it changed."""

def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """``scatter_add`` in place; returns the tensor that it changed."""

def sigmoid_(x: Tensor, name: str | None = None) -> Tensor:
    """``sigmoid`` in place; returns the tensor that it changed."""

def sin_(x: Tensor, name: str | None = None) -> Tensor:
    """``sin`` in place; returns the tensor that it changed."""

def sinc_(x: Tensor, name: str | None = None) -> Tensor:
    """``sinc`` in place; returns the tensor that it changed."""

def sinh_(x: Tensor, name: str | None = None) -> Tensor:
    """``sinh`` in place; returns the tensor that it changed."""

def sqrt_(x: Tensor, name: str | None = None) -> Tensor:
    """``sqrt`` in place; returns the tensor that it changed."""

def square_(x: Tensor, name: str | None = None) -> Tensor:
    """``square`` in place; returns the tensor that it changed."""

def squeeze_(x: Tensor, axis: Ints | None = None, name: str | None = None) -> Tensor:
    """``squeeze`` in place; returns the tensor that it changed."""

def sub_(x: Operand, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
    """``sub`` in place; returns the tensor that it changed."""

def subtract_(x: Operand, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
    """``subtract`` in place; returns the tensor that it changed."""

def t_(input: Tensor, name: str | None = None) -> Tensor:
    """``t`` in place; returns the tensor that it changed."""

def tan_(x: Tensor, name: str | None = None) -> Tensor:
    """``tan`` in place; returns the tensor that it changed."""

def tanh_(x: Tensor, name: str | None = None) -> Tensor:
    """``tanh`` in place; returns the tensor that it changed."""

def transpose_(x: Tensor, perm: Ints, *more: int, name: str | None = None) -> Tensor:
    """``transpose`` in place; returns the tensor that it changed."""

def tril_(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    """``tril`` in place; returns the tensor that it changed."""

def triu_(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    """``triu`` in place; returns the tensor that it changed."""

def trunc_(x: Tensor, name: str | None = None) -> Tensor:
    """``trunc`` in place; returns the tensor that it changed."""

def unsqueeze_(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """``unsqueeze`` in place; returns the tensor that it changed."""

def where_(
    condition: Tensor, x: Tensor | None = None, y: Operand | None = None, name: str | None = None
) -> Tensor:
    """``where`` in place; returns ``x``, which it changed."""
