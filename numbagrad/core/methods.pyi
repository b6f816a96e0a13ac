# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol
from numpy.typing import NDArray
from numbagrad.backend.layout import Shape
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.place import DeviceName, PlaceLike
from numbagrad.core.random_state import Generator
from numbagrad.core.tensor import Ints, Operand, Scalar, Tensor, ValuesAndIndices

class GradFunction(Protocol):
    def name(self) -> str:
        """The recorded op's name, or ``"leaf"``."""
    @property
    def next_functions(self) -> list[GradFunction]:
        """The steps that get this one's gradients."""

class HookHandle(Protocol):
    def remove(self) -> builtins.bool:
        """Take the hook off; False if it was gone already."""

class SelectedRows(Protocol):
    def height(self) -> builtins.int:
        """The number of rows of the whole matrix."""
    def merged(self) -> SelectedRows:
        """The same sum with sorted, distinct rows. Half types add in float32."""
    def rows(self) -> list[builtins.int]:
        """Where each row of ``value`` belongs."""
    def to_dense(self) -> Tensor:
        """The whole matrix."""
    @property
    def value(self) -> Tensor:
        """One row for each entry of ``rows()``."""

class TensorMethods:
    @property
    def T(self) -> Tensor:
        """A view with the axes in reverse order."""
    def __abs__(self, name: str | None = None) -> Tensor:
        """``|x|``, with slope 0 at 0."""
    def __add__(self, y: Operand) -> Tensor: ...
    def __and__(self, y: Operand) -> Tensor: ...
    def __array__(self, dtype: Any = None, copy: builtins.bool | None = None) -> NDArray[Any]: ...
    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any: ...
    def __bool__(self) -> builtins.bool: ...
    def __complex__(self) -> complex: ...
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...
    def __deepcopy__(self, memo: dict[builtins.int, Any]) -> Tensor: ...
    def __dlpack__(
        self,
        *,
        stream: builtins.int | None = None,
        max_version: tuple[builtins.int, builtins.int] | None = None,
        dl_device: tuple[builtins.int, builtins.int] | None = None,
        copy: builtins.bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[builtins.int, builtins.int]: ...
    def __eq__(self, y: Operand) -> Tensor: ...
    def __float__(self) -> builtins.float: ...
    def __floordiv__(self, y: Operand) -> Tensor: ...
    def __format__(self, spec: str) -> str:
        """Default object formatter."""
    def __ge__(self, y: Operand) -> Tensor: ...
    def __getitem__(self, index: Any) -> Tensor: ...
    def __gt__(self, y: Operand) -> Tensor: ...
    def __index__(self) -> builtins.int: ...
    def __init__(self, *data: Any, place: PlaceLike | None = None) -> None:
        """Initialize self.  See help(type(self)) for accurate signature."""
    def __int__(self) -> builtins.int: ...
    def __invert__(self, out: Tensor | None = None, name: str | None = None) -> Tensor:
        """``~x``"""
    def __iter__(self) -> Iterator[Tensor]: ...
    def __le__(self, y: Operand) -> Tensor: ...
    def __lshift__(self, y: Operand) -> Tensor: ...
    def __lt__(self, y: Operand) -> Tensor: ...
    def __matmul__(self, y: Operand) -> Tensor: ...
    def __mod__(self, y: Operand) -> Tensor: ...
    def __mul__(self, y: Operand) -> Tensor: ...
    def __ne__(self, y: Operand) -> Tensor: ...
    def __neg__(self, name: str | None = None) -> Tensor:
        """``-x``"""
    def __or__(self, y: Operand) -> Tensor: ...
    def __pos__(self, name: str | None = None) -> Tensor:
        """``+x``, which is ``x`` itself."""
    def __pow__(self, y: Operand) -> Tensor: ...
    def __radd__(self, y: Operand) -> Tensor: ...
    def __rand__(self, y: Operand) -> Tensor: ...
    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """Helper for pickle."""
    def __repr__(self) -> str:
        """Return repr(self)."""
    def __rfloordiv__(self, y: Operand) -> Tensor: ...
    def __rlshift__(self, y: Operand) -> Tensor: ...
    def __rmatmul__(self, y: Operand) -> Tensor: ...
    def __rmod__(self, y: Operand) -> Tensor: ...
    def __rmul__(self, y: Operand) -> Tensor: ...
    def __ror__(self, y: Operand) -> Tensor: ...
    def __rpow__(self, y: Operand) -> Tensor: ...
    def __rrshift__(self, y: Operand) -> Tensor: ...
    def __rshift__(self, y: Operand) -> Tensor: ...
    def __rsub__(self, y: Operand) -> Tensor: ...
    def __rtruediv__(self, y: Operand) -> Tensor: ...
    def __rxor__(self, y: Operand) -> Tensor: ...
    def __setitem__(self, index: Any, value: Any) -> None: ...
    def __setstate__(self, state: tuple[Any, ...] | dict[str, Any]) -> None: ...
    def __sub__(self, y: Operand) -> Tensor: ...
    def __truediv__(self, y: Operand) -> Tensor: ...
    def __xor__(self, y: Operand) -> Tensor: ...
    def _add_rows_(self, rows: Tensor, values: Tensor) -> None: ...
    def _delivered_to(self, out: Tensor) -> Tensor:
        """``out=``: it keeps its memory if it has the result's shape, dtype and place."""
    def _merge_rows(self, rows: Tensor, height: builtins.int) -> tuple[Tensor, Tensor]: ...
    def _register_backward_hook(self, hook: Callable[[], object]) -> None:
        """Call ``hook()`` in each pass, as soon as this leaf's ``.grad`` is complete."""
    def _reshaped(self, shape: Shape) -> Tensor:
        """``x`` in a shape of the same size, taken literally."""
    def _spread_rows(self, rows: Tensor, height: builtins.int) -> Tensor: ...
    def _stacked_with(self, others: Sequence[Tensor], axis: builtins.int) -> Tensor: ...
    def _summed_to(self, shape: Shape) -> Tensor: ...
    def _use_master_grad(self) -> None:
        """From now on, add this leaf's half-precision contributions into a float32 ``.grad``."""
    def abs(self, name: str | None = None) -> Tensor:
        """``|x|``, with slope 0 at 0."""
    def abs_(self, name: str | None = None) -> Tensor:
        """``abs`` in place; returns the tensor that it changed."""
    def acos(self, name: str | None = None) -> Tensor:
        """The inverse cosine, from 0 to pi."""
    def acos_(self, name: str | None = None) -> Tensor:
        """``acos`` in place; returns the tensor that it changed."""
    def acosh(self, name: str | None = None) -> Tensor:
        """The inverse hyperbolic cosine."""
    def acosh_(self, name: str | None = None) -> Tensor:
        """``acosh`` in place; returns the tensor that it changed."""
    def add(self, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
        """``x + alpha * y``"""
    def add_(self, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
        """``add`` in place; returns the tensor that it changed."""
    def add_n(self, name: str | None = None) -> Tensor:
        """The sum of a list of tensors of one shape, from left to right."""
    def addmm(
        self,
        x: Tensor,
        y: Tensor,
        beta: builtins.float = 1.0,
        alpha: builtins.float = 1.0,
        name: str | None = None,
    ) -> Tensor:
        """``beta * input + alpha * (x @ y)`` for two matrices; ``input`` broadcasts."""
    def addmm_(
        self,
        x: Tensor,
        y: Tensor,
        beta: builtins.float = 1.0,
        alpha: builtins.float = 1.0,
        name: str | None = None,
    ) -> Tensor:
        """``addmm`` in place; returns the tensor that it changed."""
    def all(
        self, axis: Ints | None = None, keepdim: builtins.bool = False, name: str | None = None
    ) -> Tensor:
        """Whether every value is non-zero."""
    def allclose(
        self,
        y: Tensor,
        rtol: builtins.float = 1e-05,
        atol: builtins.float = 1e-08,
        equal_nan: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """Whether ``isclose`` holds everywhere, as a 0-d tensor."""
    def amax(
        self, axis: Ints | None = None, keepdim: builtins.bool = False, name: str | None = None
    ) -> Tensor:
        """``max``, under the name that also takes PyTorch's keywords."""
    def amin(
        self, axis: Ints | None = None, keepdim: builtins.bool = False, name: str | None = None
    ) -> Tensor:
        """``min``, under the name that also takes PyTorch's keywords."""
    def angle(self, name: str | None = None) -> Tensor:
        """The argument of a complex number; for a real one, 0 or pi."""
    def any(
        self, axis: Ints | None = None, keepdim: builtins.bool = False, name: str | None = None
    ) -> Tensor:
        """Whether some value is non-zero."""
    def apply(self, func: Callable[[Tensor], Tensor]) -> Tensor:
        """``func(x)``"""
    def apply_(self, func: Callable[[Tensor], Tensor]) -> Tensor:
        """Write ``func(x)`` into this tensor, and return it."""
    def argmax(
        self,
        axis: builtins.int | None = None,
        keepdim: builtins.bool = False,
        dtype: DTypeLike = "int64",
        name: str | None = None,
    ) -> Tensor:
        """The position of the first largest value or nan; without an axis, in the flattened tensor."""
    def argmin(
        self,
        axis: builtins.int | None = None,
        keepdim: builtins.bool = False,
        dtype: DTypeLike = "int64",
        name: str | None = None,
    ) -> Tensor:
        """The position of the first smallest value or nan; without an axis, in the flattened tensor."""
    def argsort(
        self,
        axis: builtins.int = -1,
        descending: builtins.bool = False,
        stable: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """The int64 positions that ``sort`` takes its values from. Equal values keep their order."""
    def argwhere(self) -> Tensor:
        """The positions of the non-zero elements, as int64 ``[count, ndim]``."""
    def as_complex(self, name: str | None = None) -> Tensor:
        """A complex copy of pairs of real and imaginary parts, which lie along the last axis."""
    def as_real(self, name: str | None = None) -> Tensor:
        """A copy of the real and imaginary parts, along a new last axis."""
    def as_strided(
        self, shape: Ints, stride: Ints, offset: builtins.int = 0, name: str | None = None
    ) -> Tensor:
        """The memory of ``x`` with this shape and strides, which must stay inside that memory.

        Strides count elements. ``offset`` counts bytes, from the start of the whole storage."""
    def asin(self, name: str | None = None) -> Tensor:
        """The inverse sine, from -pi/2 to pi/2."""
    def asin_(self, name: str | None = None) -> Tensor:
        """``asin`` in place; returns the tensor that it changed."""
    def asinh(self, name: str | None = None) -> Tensor:
        """The inverse hyperbolic sine."""
    def asinh_(self, name: str | None = None) -> Tensor:
        """``asinh`` in place; returns the tensor that it changed."""
    def astype(self, dtype: DTypeLike) -> Tensor:
        """This tensor if it has that dtype, or else ``cast(x, dtype)``."""
    def atan(self, name: str | None = None) -> Tensor:
        """The inverse tangent, from -pi/2 to pi/2."""
    def atan2(self, y: Operand, name: str | None = None) -> Tensor:
        """The angle whose tangent is ``x / y``, from -pi to pi."""
    def atan_(self, name: str | None = None) -> Tensor:
        """``atan`` in place; returns the tensor that it changed."""
    def atanh(self, name: str | None = None) -> Tensor:
        """The inverse hyperbolic tangent."""
    def atanh_(self, name: str | None = None) -> Tensor:
        """``atanh`` in place; returns the tensor that it changed."""
    def atleast_1d(self, *inputs: Any, name: str | None = None) -> Any:
        """A view of ``x`` with at least one axis; or for several inputs, a list of such views."""
    def atleast_2d(self, *inputs: Any, name: str | None = None) -> Any:
        """Like ``atleast_1d``, with two axes: a vector becomes a row."""
    def atleast_3d(self, *inputs: Any, name: str | None = None) -> Any:
        """Like ``atleast_1d``, with three axes: ``[N]`` becomes ``[1, N, 1]``."""
    def backward(
        self, grad_tensor: Tensor | None = None, retain_graph: builtins.bool = False
    ) -> None:
        """Add this tensor's gradient to the ``.grad`` of each leaf that it depends on.

        ``grad_tensor`` weights the elements, and is all ones by default. What the graph saved is freed
        along the way, unless ``retain_graph`` is set."""
    def baddbmm(
        self,
        x: Tensor,
        y: Tensor,
        beta: builtins.float = 1.0,
        alpha: builtins.float = 1.0,
        name: str | None = None,
    ) -> Tensor:
        """``beta * input + alpha * bmm(x, y)``. A 2-d ``input`` has a row for each matrix."""
    def baddbmm_(
        self,
        x: Tensor,
        y: Tensor,
        beta: builtins.float = 1.0,
        alpha: builtins.float = 1.0,
        name: str | None = None,
    ) -> Tensor:
        """``baddbmm`` in place; returns the tensor that it changed."""
    def bernoulli_(self, p: builtins.float | Tensor = 0.5, name: str | None = None) -> Tensor:
        """Fill this tensor with 1 at probability ``p``, and otherwise with 0; and return it."""
    def bfloat16(self) -> Tensor:
        """``astype('bfloat16')``"""
    def bincount(
        self, weights: Tensor | None = None, minlength: builtins.int = 0, name: str | None = None
    ) -> Tensor:
        """How often each of 0, 1, 2 ... occurs in a vector, or the sum of its weights.

        Counts are int64. Sums are float32 for weights up to that precision, and otherwise float64."""
    def bitwise_and(self, y: Operand, out: Tensor | None = None, name: str | None = None) -> Tensor:
        """The bitwise and of each pair of integers or bools."""
    def bitwise_and_(
        self, y: Operand, out: Tensor | None = None, name: str | None = None
    ) -> Tensor:
        """``bitwise_and`` in place; returns the tensor that it changed."""
    def bitwise_invert(self, out: Tensor | None = None, name: str | None = None) -> Tensor:
        """``~x``"""
    def bitwise_invert_(self, out: Tensor | None = None, name: str | None = None) -> Tensor:
        """``bitwise_invert`` in place; returns the tensor that it changed."""
    def bitwise_left_shift(
        self,
        y: Operand,
        is_arithmetic: builtins.bool = True,
        out: Tensor | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``x << y``, which is the same either way. A count outside the width gives 0."""
    def bitwise_left_shift_(
        self,
        y: Operand,
        is_arithmetic: builtins.bool = True,
        out: Tensor | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``bitwise_left_shift`` in place; returns the tensor that it changed."""
    def bitwise_not(self, out: Tensor | None = None, name: str | None = None) -> Tensor:
        """``~x``"""
    def bitwise_not_(self, out: Tensor | None = None, name: str | None = None) -> Tensor:
        """``bitwise_not`` in place; returns the tensor that it changed."""
    def bitwise_or(self, y: Operand, out: Tensor | None = None, name: str | None = None) -> Tensor:
        """The bitwise or of each pair of integers or bools."""
    def bitwise_or_(self, y: Operand, out: Tensor | None = None, name: str | None = None) -> Tensor:
        """``bitwise_or`` in place; returns the tensor that it changed."""
    def bitwise_right_shift(
        self,
        y: Operand,
        is_arithmetic: builtins.bool = True,
        out: Tensor | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``x >> y``, filling with the sign or with zeros. A count outside the width shifts all out."""
    def bitwise_right_shift_(
        self,
        y: Operand,
        is_arithmetic: builtins.bool = True,
        out: Tensor | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``bitwise_right_shift`` in place; returns the tensor that it changed."""
    def bitwise_xor(self, y: Operand, out: Tensor | None = None, name: str | None = None) -> Tensor:
        """The bitwise xor of each pair of integers or bools."""
    def bitwise_xor_(
        self, y: Operand, out: Tensor | None = None, name: str | None = None
    ) -> Tensor:
        """``bitwise_xor`` in place; returns the tensor that it changed."""
    def bmm(self, y: Tensor, name: str | None = None) -> Tensor:
        """``[B, M, K] @ [B, K, N]``, without broadcasting."""
    def bool(self) -> Tensor:
        """``astype('bool')``"""
    def broadcast_to(self, shape: Ints, *more: builtins.int, name: str | None = None) -> Tensor:
        """A copy of ``x`` broadcast to ``shape``, in which -1 keeps an axis as it is."""
    def bucketize(
        self,
        sorted_sequence: Tensor,
        out_int32: builtins.bool = False,
        right: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """``searchsorted`` of ``x`` in one vector of boundaries."""
    def byte(self) -> Tensor:
        """``astype('uint8')``"""
    def cast(self, dtype: DTypeLike) -> Tensor:
        """A copy in another dtype.

        Floats round to nearest even. They become integers by truncation, with nan as 0, and saturate
        at the ends of int32 or int64. A complex number becomes real by losing its imaginary part."""
    def cast_(self, dtype: DTypeLike) -> Tensor:
        """``cast`` in place; returns the tensor that it changed."""
    def cauchy_(
        self,
        loc: builtins.float | Tensor = 0,
        scale: builtins.float | Tensor = 1,
        name: str | None = None,
    ) -> Tensor:
        """Fill this tensor with Cauchy values, whose quartiles are ``loc ± scale``; and return it."""
    def cdist(
        self,
        y: Tensor,
        p: builtins.float = 2.0,
        compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
        name: str | None = None,
    ) -> Tensor:
        """The ``p``-norm distance from each row of ``x`` to each row of ``y``; batches broadcast.

        With over 25 rows, or as ``compute_mode`` says, Euclidean distances come from a matmul, which is
        quicker. Those of close points are still taken from their differences."""
    def cdouble(self) -> Tensor:
        """``astype('complex128')``"""
    def ceil(self, name: str | None = None) -> Tensor:
        """The least whole number not below ``x``."""
    def ceil_(self, name: str | None = None) -> Tensor:
        """``ceil`` in place; returns the tensor that it changed."""
    def cfloat(self) -> Tensor:
        """``astype('complex64')``"""
    def char(self) -> Tensor:
        """``astype('int8')``"""
    def cholesky(self, upper: builtins.bool = False, name: str | None = None) -> Tensor:
        """The lower-triangular ``L`` with ``L @ L^H = x``, or with ``upper``, its conjugate transpose.

        Only that triangle of ``x`` is read. The gradient is the one among Hermitian matrices."""
    def cholesky_inverse(self, upper: builtins.bool = False, name: str | None = None) -> Tensor:
        """The inverse of the matrix whose Cholesky factor is ``x``."""
    def cholesky_solve(
        self, y: Tensor, upper: builtins.bool = False, name: str | None = None
    ) -> Tensor:
        """The solution of ``A @ out = x``, where ``y`` is the Cholesky factor of ``A``."""
    def chunk(
        self, chunks: builtins.int, axis: builtins.int = 0, name: str | None = None
    ) -> list[Tensor]:
        """Copies of ``chunks`` equal, consecutive parts."""
    def clamp(
        self, min: Operand | None = None, max: Operand | None = None, name: str | None = None
    ) -> Tensor:
        """``x`` held between ``min`` and ``max``, either of which may be left out."""
    def clamp_(
        self, min: Operand | None = None, max: Operand | None = None, name: str | None = None
    ) -> Tensor:
        """``clamp`` in place; returns the tensor that it changed."""
    def clear_grad(self) -> None:
        """Set an existing ``.grad`` to zeros."""
    def clear_gradient(self, set_to_zero: builtins.bool = True) -> None:
        """Set an existing ``.grad`` to zeros, or to None. A sparse one always becomes None."""
    def clip(
        self, min: Operand | None = None, max: Operand | None = None, name: str | None = None
    ) -> Tensor:
        """``x`` held between ``min`` and ``max``, either of which may be left out."""
    def clip_(
        self, min: Operand | None = None, max: Operand | None = None, name: str | None = None
    ) -> Tensor:
        """``clip`` in place; returns the tensor that it changed."""
    def clone(self, name: str | None = None) -> Tensor:
        """A contiguous copy, through which gradients flow."""
    def combinations(
        self, r: builtins.int = 2, with_replacement: builtins.bool = False, name: str | None = None
    ) -> Tensor:
        """A row for each choice of ``r`` elements of a vector, in the order of ``itertools``."""
    def complex128(self) -> Tensor:
        """``astype('complex128')``"""
    def complex64(self) -> Tensor:
        """``astype('complex64')``"""
    def cond(self, p: builtins.float | str | None = None, name: str | None = None) -> Tensor:
        """The condition number ``matrix_norm(x, p) * matrix_norm(inv(x), p)``; by default ``p`` is 2.

        For 2 and -2 it is a ratio of singular values, and ``x`` need not be square or invertible."""
    def conj(self, name: str | None = None) -> Tensor:
        """The complex conjugate."""
    def contiguous(self) -> Tensor:
        """This tensor if it is contiguous, or else a clone."""
    def copy_(self, source: Tensor, blocking: builtins.bool = True) -> Tensor:
        """``x[...] = source``, from any place; returns this tensor. ``blocking`` changes no result.

        A constant may be copied into a leaf that gets gradients, such as a parameter."""
    def copysign(self, y: Operand, name: str | None = None) -> Tensor:
        """``|x|`` with the sign of ``y``."""
    def copysign_(self, y: Operand, name: str | None = None) -> Tensor:
        """``copysign`` in place; returns the tensor that it changed."""
    def corrcoef(self, rowvar: builtins.bool = True, name: str | None = None) -> Tensor:
        """Pearson's correlation matrix: ``cov``, scaled to have ones on its diagonal."""
    def cos(self, name: str | None = None) -> Tensor:
        """The cosine of an angle in radians."""
    def cos_(self, name: str | None = None) -> Tensor:
        """``cos`` in place; returns the tensor that it changed."""
    def cosh(self, name: str | None = None) -> Tensor:
        """The hyperbolic cosine."""
    def cosh_(self, name: str | None = None) -> Tensor:
        """``cosh`` in place; returns the tensor that it changed."""
    def count_nonzero(
        self, axis: Ints | None = None, keepdim: builtins.bool = False, name: str | None = None
    ) -> Tensor:
        """How many values are not zero, as int64."""
    def cov(
        self,
        rowvar: builtins.bool = True,
        ddof: builtins.bool = True,
        fweights: Tensor | None = None,
        aweights: Tensor | None = None,
        name: str | None = None,
    ) -> Tensor:
        """The covariance matrix of variables in rows, or in columns if not ``rowvar``; 0-d for one.

        ``ddof`` makes it unbiased. ``fweights`` counts each sample's repeats; ``aweights`` weighs it."""
    def cpu(self) -> Tensor:
        """This tensor on the CPU."""
    def crop(
        self, shape: Ints | None = None, offsets: Ints | None = None, name: str | None = None
    ) -> Tensor:
        """A copy of the block of ``shape`` that starts at ``offsets``. A size of -1 goes to the end."""
    def cross(self, y: Tensor, axis: builtins.int | None = 9, name: str | None = None) -> Tensor:
        """The cross product along an axis of size 3. The default, 9, stands for the first such axis."""
    def cuda(self, device_id: builtins.int | None = None, blocking: builtins.bool = True) -> Tensor:
        """This tensor on a GPU; by default the current one, or else the first."""
    def cummax(
        self, axis: builtins.int | None = None, dtype: DTypeLike = "int64", name: str | None = None
    ) -> tuple[Tensor, Tensor]:
        """The largest value so far, or nan after one, and the last position that held it."""
    def cummin(
        self, axis: builtins.int | None = None, dtype: DTypeLike = "int64", name: str | None = None
    ) -> tuple[Tensor, Tensor]:
        """The smallest value so far, or nan after one, and the last position that held it."""
    def cumprod(
        self,
        dim: builtins.int | None = None,
        *,
        dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> Tensor:
        """The running product, after a cast to ``dtype`` if that is given. Integers keep their type."""
    def cumprod_(
        self,
        dim: builtins.int | None = None,
        *,
        dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``cumprod`` in place; returns the tensor that it changed."""
    def cumsum(
        self,
        axis: builtins.int | None = None,
        dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> Tensor:
        """The running sum, after a cast to ``dtype`` if that is given. Integers give int64."""
    def cumsum_(
        self,
        axis: builtins.int | None = None,
        dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``cumsum`` in place; returns the tensor that it changed."""
    def cumulative_trapezoid(
        self,
        x: Tensor | None = None,
        dx: Scalar | Tensor | None = None,
        axis: builtins.int = -1,
        name: str | None = None,
    ) -> Tensor:
        """``trapezoid`` up to each point but the first."""
    @property
    def data(self) -> Tensor:
        """``detach()``. Assigning copies values in, outside the graph.

        A leaf also takes the shape and dtype of the tensor that is assigned."""
    @data.setter
    def data(self, value: Tensor) -> None: ...
    def data_ptr(self) -> builtins.int:
        """The address of the first element, in the memory of this tensor's place."""
    def deg2rad(self, name: str | None = None) -> Tensor:
        """Degrees as radians."""
    def detach(self) -> Tensor:
        """A constant that shares this tensor's memory."""
    def detach_(self) -> Tensor:
        """Make this tensor a constant that knows nothing of how it was computed, and return it."""
    @property
    def device(self) -> DeviceName:
        """The place as a string such as ``"cpu"`` or ``"cuda:0"``, with ``type`` and ``index``."""
    def diag(
        self, offset: builtins.int = 0, padding_value: Scalar = 0, name: str | None = None
    ) -> Tensor:
        """A copy of a matrix's diagonal; or from a vector, a matrix padded with ``padding_value``."""
    def diag_embed(
        self, offset: builtins.int = 0, dim1: builtins.int = -2, dim2: builtins.int = -1
    ) -> Tensor:
        """Square matrices on the axes ``dim1`` and ``dim2``, with the last axis as their diagonal."""
    def diagflat(self, offset: builtins.int = 0, name: str | None = None) -> Tensor:
        """A square matrix with the flattened ``x`` as a diagonal."""
    def diagonal(
        self,
        offset: builtins.int = 0,
        axis1: builtins.int = 0,
        axis2: builtins.int = 1,
        name: str | None = None,
    ) -> Tensor:
        """A view of the diagonals in the planes of two axes, which give way to one new last axis."""
    def diagonal_scatter(
        self,
        y: Tensor,
        offset: builtins.int = 0,
        axis1: builtins.int = 0,
        axis2: builtins.int = 1,
        name: str | None = None,
    ) -> Tensor:
        """A copy of ``x`` with ``y`` in place of that ``diagonal``."""
    def diff(
        self,
        n: builtins.int = 1,
        axis: builtins.int = -1,
        prepend: Tensor | None = None,
        append: Tensor | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``x[i + 1] - x[i]`` along ``axis``, taken ``n`` times; for bools, whether they differ.

        ``prepend`` and ``append`` are first joined to the ends."""
    def digamma(self, name: str | None = None) -> Tensor:
        """The derivative of ``lgamma``."""
    def digamma_(self, name: str | None = None) -> Tensor:
        """``digamma`` in place; returns the tensor that it changed."""
    def dist(self, y: Tensor, p: builtins.float = 2, name: str | None = None) -> Tensor:
        """``vector_norm(x - y, p)`` over all elements."""
    def div(
        self, y: Operand, name: str | None = None, *, rounding_mode: str | None = None
    ) -> Tensor:
        """``x / y``. Integers give float32, unless ``rounding_mode`` is "trunc" or "floor"."""
    def div_(
        self, y: Operand, name: str | None = None, *, rounding_mode: str | None = None
    ) -> Tensor:
        """``div`` in place; returns the tensor that it changed."""
    def divide(
        self, y: Operand, name: str | None = None, *, rounding_mode: str | None = None
    ) -> Tensor:
        """``x / y``. Integers give float32, unless ``rounding_mode`` is "trunc" or "floor"."""
    def divide_(
        self, y: Operand, name: str | None = None, *, rounding_mode: str | None = None
    ) -> Tensor:
        """``divide`` in place; returns the tensor that it changed."""
    def dot(self, y: Tensor, name: str | None = None) -> Tensor:
        """The inner product of two vectors, or of each pair of rows of two matrices."""
    def double(self) -> Tensor:
        """``astype('float64')``"""
    def dsplit(self, num_or_indices: Ints, name: str | None = None) -> list[Tensor]:
        """``tensor_split`` along the third axis."""
    def eig(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """The complex eigenvalues of a square matrix, and its unit eigenvectors as columns."""
    def eigvals(self, name: str | None = None) -> Tensor:
        """The eigenvalues that ``eig`` gives."""
    def eigvalsh(self, UPLO: str = "L", name: str | None = None) -> Tensor:
        """The eigenvalues that ``eigh`` gives, without the vectors."""
    def eq(self, y: Operand, name: str | None = None) -> Tensor:
        """``x == y`` for each element."""
    def equal(self, y: Operand, name: str | None = None) -> Tensor:
        """``x == y`` for each element."""
    def equal_(self, y: Operand, name: str | None = None) -> Tensor:
        """``equal`` in place; returns the tensor that it changed."""
    def equal_all(self, y: Tensor, name: str | None = None) -> Tensor:
        """Whether the shapes and all the elements are equal, as a 0-d tensor."""
    def erf(self, name: str | None = None) -> Tensor:
        """The error function."""
    def erf_(self, name: str | None = None) -> Tensor:
        """``erf`` in place; returns the tensor that it changed."""
    def erfinv(self, name: str | None = None) -> Tensor:
        """The inverse of ``erf``; nan beyond -1 and 1."""
    def erfinv_(self, name: str | None = None) -> Tensor:
        """``erfinv`` in place; returns the tensor that it changed."""
    def exp(self, name: str | None = None) -> Tensor:
        """``e ** x``"""
    def exp_(self, name: str | None = None) -> Tensor:
        """``exp`` in place; returns the tensor that it changed."""
    def expand(self, shape: Ints, *more: builtins.int, name: str | None = None) -> Tensor:
        """A copy of ``x`` broadcast to ``shape``, in which -1 keeps an axis as it is."""
    def expand_as(self, y: Tensor, name: str | None = None) -> Tensor:
        """A copy of ``x`` broadcast to the shape of ``y``."""
    def expm1(self, name: str | None = None) -> Tensor:
        """``exp(x) - 1``, accurate near 0."""
    def expm1_(self, name: str | None = None) -> Tensor:
        """``expm1`` in place; returns the tensor that it changed."""
    def exponential_(self, lam: builtins.float = 1.0, name: str | None = None) -> Tensor:
        """Fill this tensor with exponential values of mean ``1 / lam``, and return it."""
    def fill_(self, value: Scalar | Tensor) -> Tensor:
        """Set every element to ``value``, and return this tensor."""
    def fill_diagonal_(
        self,
        value: Scalar,
        offset: builtins.int = 0,
        wrap: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """Set a diagonal to ``value``, and return this tensor. Above 2 axes, all must be of one size.

        With ``wrap``, the diagonal of a tall matrix starts again, one row after it has ended."""
    def fill_diagonal_tensor(
        self,
        y: Tensor,
        offset: builtins.int = 0,
        dim1: builtins.int = 0,
        dim2: builtins.int = 1,
        name: str | None = None,
    ) -> Tensor:
        """``diagonal_scatter``, with other names for the axes."""
    def fill_diagonal_tensor_(
        self,
        y: Tensor,
        offset: builtins.int = 0,
        dim1: builtins.int = 0,
        dim2: builtins.int = 1,
        name: str | None = None,
    ) -> Tensor:
        """``fill_diagonal_tensor`` in place; returns the tensor that it changed."""
    def flatten(
        self, start_axis: builtins.int = 0, stop_axis: builtins.int = -1, name: str | None = None
    ) -> Tensor:
        """``x`` with the axes from ``start_axis`` to ``stop_axis``, both included, made one."""
    def flatten_(
        self, start_axis: builtins.int = 0, stop_axis: builtins.int = -1, name: str | None = None
    ) -> Tensor:
        """``flatten`` in place; returns the tensor that it changed."""
    def flip(self, axis: Ints, name: str | None = None) -> Tensor:
        """A copy in reverse order along these axes."""
    def float(self) -> Tensor:
        """``astype('float32')``"""
    def float16(self) -> Tensor:
        """``astype('float16')``"""
    def float32(self) -> Tensor:
        """``astype('float32')``"""
    def float64(self) -> Tensor:
        """``astype('float64')``"""
    def floor(self, name: str | None = None) -> Tensor:
        """The greatest whole number not above ``x``."""
    def floor_(self, name: str | None = None) -> Tensor:
        """``floor`` in place; returns the tensor that it changed."""
    def floor_divide(self, y: Operand, name: str | None = None) -> Tensor:
        """``x // y``, rounded towards minus infinity. An integer divisor must not be zero."""
    def floor_divide_(self, y: Operand, name: str | None = None) -> Tensor:
        """``floor_divide`` in place; returns the tensor that it changed."""
    def floor_mod(self, y: Operand, name: str | None = None) -> Tensor:
        """``x % y``, which has the sign of ``y``. An integer divisor must not be zero."""
    def floor_mod_(self, y: Operand, name: str | None = None) -> Tensor:
        """``floor_mod`` in place; returns the tensor that it changed."""
    def fmax(self, y: Operand, name: str | None = None) -> Tensor:
        """The larger of each pair, ignoring a nan. At a tie ``x`` gets the gradient."""
    def fmin(self, y: Operand, name: str | None = None) -> Tensor:
        """The smaller of each pair, ignoring a nan. At a tie ``x`` gets the gradient."""
    def frac(self, name: str | None = None) -> Tensor:
        """``x - trunc(x)``"""
    def frac_(self, name: str | None = None) -> Tensor:
        """``frac`` in place; returns the tensor that it changed."""
    def frexp(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """``m``, from 0.5 up to 1 in size, and a whole ``e`` of its dtype, with ``x = m * 2 ** e``."""
    def gammainc(self, y: Tensor, name: str | None = None) -> Tensor:
        """The regularised lower incomplete gamma function of shape ``x``, integrated up to ``y``."""
    def gammainc_(self, y: Tensor, name: str | None = None) -> Tensor:
        """``gammainc`` in place; returns the tensor that it changed."""
    def gammaincc(self, y: Tensor, name: str | None = None) -> Tensor:
        """``1 - gammainc(x, y)``, accurate in the far tail."""
    def gammaincc_(self, y: Tensor, name: str | None = None) -> Tensor:
        """``gammaincc`` in place; returns the tensor that it changed."""
    def gammaln(self, name: str | None = None) -> Tensor:
        """The logarithm of the gamma function's absolute value."""
    def gammaln_(self, name: str | None = None) -> Tensor:
        """``gammaln`` in place; returns the tensor that it changed."""
    def gather(
        self,
        index: Tensor | builtins.int,
        axis: Tensor | builtins.int | None = None,
        name: str | None = None,
        *,
        dim: builtins.int | None = None,
    ) -> Tensor:
        """``index_select``, by default on the first axis.

        ``gather(x, dim, index)``, with an int second or by name, is ``take_along_axis`` without
        broadcasting."""
    def gather_nd(self, index: Tensor, name: str | None = None) -> Tensor:
        """``out[i] = x[tuple(index[i])]``, where ``i`` runs over all but the last axis of ``index``."""
    def gcd(self, y: Operand, name: str | None = None) -> Tensor:
        """The greatest common divisor of each pair of integers; 0 for two zeros."""
    def gcd_(self, y: Operand, name: str | None = None) -> Tensor:
        """``gcd`` in place; returns the tensor that it changed."""
    def ge(self, y: Operand, name: str | None = None) -> Tensor:
        """``x >= y`` for each element."""
    def geometric_(self, probs: builtins.float | Tensor, name: str | None = None) -> Tensor:
        """Fill this tensor with the numbers of trials up to a first success, from 1; and return it."""
    def get_device(self) -> builtins.int:
        """The number of this tensor's GPU, or -1 on the CPU."""
    def get_selected_rows(self) -> SelectedRows:
        """The rows, value and height of a sparse gradient."""
    def get_strides(self) -> list[builtins.int]:
        """``strides``"""
    @property
    def grad(self) -> Tensor | None:
        """The gradient that backward passes have left here, or None."""
    @grad.setter
    def grad(self, grad: Tensor | None) -> None: ...
    @property
    def grad_fn(self) -> GradFunction | None:
        """The step that receives this tensor's gradient, if it gets one."""
    def greater(self, y: Operand, name: str | None = None) -> Tensor:
        """``x > y`` for each element."""
    def greater_equal(self, y: Operand, name: str | None = None) -> Tensor:
        """``x >= y`` for each element."""
    def greater_equal_(self, y: Operand, name: str | None = None) -> Tensor:
        """``greater_equal`` in place; returns the tensor that it changed."""
    def greater_than(self, y: Operand, name: str | None = None) -> Tensor:
        """``x > y`` for each element."""
    def greater_than_(self, y: Operand, name: str | None = None) -> Tensor:
        """``greater_than`` in place; returns the tensor that it changed."""
    def gt(self, y: Operand, name: str | None = None) -> Tensor:
        """``x > y`` for each element."""
    def half(self) -> Tensor:
        """``astype('float16')``"""
    def heaviside(self, y: Operand, name: str | None = None) -> Tensor:
        """1 where ``x`` is positive, ``y`` where it is zero, and 0 elsewhere."""
    def histogram(
        self,
        bins: builtins.int = 100,
        min: builtins.float = 0.0,
        max: builtins.float = 0.0,
        weight: Tensor | None = None,
        density: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """Counts in equal bins from ``min`` to ``max``, both included; if equal, over all the values.

        They are int64, but float32 with weights, or when scaled to a ``density`` whose integral is 1."""
    def histogram_bin_edges(
        self,
        bins: builtins.int = 100,
        min: builtins.float = 0.0,
        max: builtins.float = 0.0,
        name: str | None = None,
    ) -> Tensor:
        """The edges of equal bins from ``min`` to ``max``; if both are 0, over the values.

        They are float64 for that dtype, and float32 for all others."""
    def histogramdd(
        self,
        bins: builtins.int | Sequence[builtins.int] | Sequence[Tensor] = 10,
        ranges: Sequence[builtins.float] | None = None,
        density: builtins.bool = False,
        weights: Tensor | None = None,
        name: str | None = None,
    ) -> tuple[Tensor, list[Tensor]]:
        """The counts of points ``[..., D]`` in a grid, in their dtype, and the edges on each axis.

        ``bins`` is a number, or for each axis a number or its ascending edges. ``ranges`` has the two
        ends of each axis in turn; by default they are those of the points."""
    def householder_product(self, tau: Tensor, name: str | None = None) -> Tensor:
        """The first ``N`` columns of the product of the reflections ``I - tau[k] v v^H``.

        Each ``v`` is column ``k`` of ``x`` below the diagonal, under a 1, as LAPACK's ``geqrf`` has it."""
    def hsplit(self, num_or_indices: Ints, name: str | None = None) -> list[Tensor]:
        """``tensor_split`` along the second axis; of a vector, along its only one."""
    def hypot(self, y: Operand, name: str | None = None) -> Tensor:
        """``sqrt(x * x + y * y)``, without overflow on the way."""
    def hypot_(self, y: Operand, name: str | None = None) -> Tensor:
        """``hypot`` in place; returns the tensor that it changed."""
    def i0(self, name: str | None = None) -> Tensor:
        """The modified Bessel function of the first kind, of order 0."""
    def i0_(self, name: str | None = None) -> Tensor:
        """``i0`` in place; returns the tensor that it changed."""
    def i0e(self, name: str | None = None) -> Tensor:
        """``i0(x) * exp(-|x|)``, without overflow on the way."""
    def i1(self, name: str | None = None) -> Tensor:
        """The modified Bessel function of the first kind, of order 1."""
    def i1e(self, name: str | None = None) -> Tensor:
        """``i1(x) * exp(-|x|)``, without overflow on the way."""
    def imag(self, name: str | None = None) -> Tensor:
        """The imaginary part."""
    def increment(self, value: builtins.float = 1.0, name: str | None = None) -> Tensor:
        """Add ``value`` to a tensor of one element, in place, and return that tensor."""
    def index_add(
        self,
        index: Tensor,
        axis: builtins.int,
        value: Tensor,
        alpha: Scalar = 1,
        name: str | None = None,
    ) -> Tensor:
        """``x`` with the slices of ``alpha * value`` added at the positions ``index`` on ``axis``."""
    def index_add_(
        self,
        index: Tensor,
        axis: builtins.int,
        value: Tensor,
        alpha: Scalar = 1,
        name: str | None = None,
    ) -> Tensor:
        """``index_add`` in place; returns the tensor that it changed."""
    def index_fill(
        self, index: Tensor, axis: builtins.int, value: Scalar | Tensor, name: str | None = None
    ) -> Tensor:
        """``x`` with one value throughout the slices at the positions ``index`` on ``axis``."""
    def index_fill_(
        self, index: Tensor, axis: builtins.int, value: Scalar | Tensor, name: str | None = None
    ) -> Tensor:
        """``index_fill`` in place; returns the tensor that it changed."""
    def index_put(
        self,
        indices: Sequence[Tensor],
        value: Tensor,
        accumulate: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """``x`` after ``x[tuple(indices)] = value``, or with ``accumulate`` after adding it there."""
    def index_put_(
        self,
        indices: Sequence[Tensor],
        value: Tensor,
        accumulate: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """``index_put`` in place; returns the tensor that it changed."""
    def index_sample(self, index: Tensor) -> Tensor:
        """``out[i, j] = x[i, index[i, j]]``"""
    def index_select(
        self, index: Tensor, axis: builtins.int = 0, name: str | None = None
    ) -> Tensor:
        """The slices of ``x`` at the positions ``index`` on ``axis``. A 0-d index drops the axis."""
    def inner(self, y: Tensor, name: str | None = None) -> Tensor:
        """The sums of products along the last axes, for all other positions in ``x`` and in ``y``.

        If either has just one element, it is ``x * y``."""
    def int(self) -> Tensor:
        """``astype('int32')``"""
    def int16(self) -> Tensor:
        """``astype('int16')``"""
    def int32(self) -> Tensor:
        """``astype('int32')``"""
    def int64(self) -> Tensor:
        """``astype('int64')``"""
    def int8(self) -> Tensor:
        """``astype('int8')``"""
    def inverse(self, name: str | None = None) -> Tensor:
        """The inverse of each square matrix, as ``linalg.inv`` gives it."""
    @property
    def is_cuda(self) -> builtins.bool:
        """Whether this tensor is on a GPU."""
    def is_dense(self) -> builtins.bool:
        """False only for a sparse gradient."""
    def is_dist(self) -> builtins.bool:
        """False: there are no distributed, COO or CSR tensors."""
    def is_empty(self, name: str | None = None) -> Tensor:
        """Whether there are no elements, as a 0-d tensor."""
    @property
    def is_leaf(self) -> builtins.bool:
        """Whether no recorded op made this tensor."""
    def is_same_shape(self, y: Tensor) -> builtins.bool:
        """Whether the two shapes are equal."""
    def is_selected_rows(self) -> builtins.bool:
        """Whether this is a sparse gradient."""
    def is_sparse(self) -> builtins.bool:
        """False: there are no distributed, COO or CSR tensors."""
    def is_sparse_coo(self) -> builtins.bool:
        """False: there are no distributed, COO or CSR tensors."""
    def is_sparse_csr(self) -> builtins.bool:
        """False: there are no distributed, COO or CSR tensors."""
    def is_tensor(self) -> builtins.bool:
        """Whether ``x`` is a Tensor."""
    def isclose(
        self,
        y: Tensor,
        rtol: builtins.float = 1e-05,
        atol: builtins.float = 1e-08,
        equal_nan: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """``|x - y| <= atol + rtol * |y|`` for each element."""
    def isfinite(self, name: str | None = None) -> Tensor:
        """Whether each element is neither infinite nor nan."""
    def isin(
        self,
        test_x: Tensor,
        assume_unique: builtins.bool = False,
        invert: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """Whether each element equals one of ``test_x``. ``assume_unique`` changes no result."""
    def isinf(self, name: str | None = None) -> Tensor:
        """Whether each element is infinite."""
    def isnan(self, name: str | None = None) -> Tensor:
        """Whether each element is nan."""
    def isneginf(self, name: str | None = None) -> Tensor:
        """Whether each element is minus infinity."""
    def isposinf(self, name: str | None = None) -> Tensor:
        """Whether each element is plus infinity."""
    def isreal(self, name: str | None = None) -> Tensor:
        """Whether each element's imaginary part is zero."""
    def istft(
        self,
        n_fft: builtins.int,
        hop_length: builtins.int | None = None,
        win_length: builtins.int | None = None,
        window: Tensor | None = None,
        center: builtins.bool = True,
        normalized: builtins.bool = False,
        onesided: builtins.bool = True,
        length: builtins.int | None = None,
        return_complex: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """The signal whose ``stft`` with these settings is nearest to ``x``, in ``length`` samples.

        Those after the last frame are 0, and the windows must cover all others. ``return_complex``
        needs a two-sided spectrum."""
    def item(self, *position: builtins.int) -> Any:
        """The only element as a Python number; or the one at a flat index, or at one index an axis."""
    @property
    def itemsize(self) -> builtins.int:
        """The bytes in one element."""
    def kron(self, y: Tensor, name: str | None = None) -> Tensor:
        """The Kronecker product: ``x`` with a scaled copy of ``y`` in place of each element."""
    def kthvalue(
        self,
        k: builtins.int,
        axis: builtins.int | None = None,
        keepdim: builtins.bool = False,
        name: str | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The ``k``-th smallest value along ``axis``, counted from 1, and its position."""
    def lcm(self, y: Operand, name: str | None = None) -> Tensor:
        """The least common multiple of each pair of integers; 0 if either is."""
    def lcm_(self, y: Operand, name: str | None = None) -> Tensor:
        """``lcm`` in place; returns the tensor that it changed."""
    def ldexp(self, y: Operand, name: str | None = None) -> Tensor:
        """``x * 2 ** y``, without overflow on the way."""
    def ldexp_(self, y: Operand, name: str | None = None) -> Tensor:
        """``ldexp`` in place; returns the tensor that it changed."""
    def le(self, y: Operand, name: str | None = None) -> Tensor:
        """``x <= y`` for each element."""
    def lerp(self, y: Tensor, weight: Tensor | Scalar, name: str | None = None) -> Tensor:
        """``x + weight * (y - x)``: exactly ``x`` at weight 0, and exactly ``y`` at weight 1.

        All three broadcast and get gradients. For an upstream ``g``, ``y`` gets ``weight * g`` and
        ``x`` the rest of ``g``. That is computed in float64 if the weight is a number or has one
        element, otherwise in float32 at least, and rounded once.

        If ``FLAGS_use_accuracy_compatible_kernel`` is set at the call, ``1 - weight`` and ``weight``
        are instead rounded to the result's dtype, and each then multiplies ``g``."""
    def lerp_(self, y: Tensor, weight: Tensor | Scalar, name: str | None = None) -> Tensor:
        """``lerp`` in place; returns the tensor that it changed."""
    def less(self, y: Operand, name: str | None = None) -> Tensor:
        """``x < y`` for each element."""
    def less_(self, y: Operand, name: str | None = None) -> Tensor:
        """``less`` in place; returns the tensor that it changed."""
    def less_equal(self, y: Operand, name: str | None = None) -> Tensor:
        """``x <= y`` for each element."""
    def less_equal_(self, y: Operand, name: str | None = None) -> Tensor:
        """``less_equal`` in place; returns the tensor that it changed."""
    def less_than(self, y: Operand, name: str | None = None) -> Tensor:
        """``x < y`` for each element."""
    def less_than_(self, y: Operand, name: str | None = None) -> Tensor:
        """``less_than`` in place; returns the tensor that it changed."""
    def lgamma(self, name: str | None = None) -> Tensor:
        """The logarithm of the gamma function's absolute value."""
    def lgamma_(self, name: str | None = None) -> Tensor:
        """``lgamma`` in place; returns the tensor that it changed."""
    def log(self, name: str | None = None) -> Tensor:
        """The natural logarithm."""
    def log10(self, name: str | None = None) -> Tensor:
        """The logarithm to base 10."""
    def log10_(self, name: str | None = None) -> Tensor:
        """``log10`` in place; returns the tensor that it changed."""
    def log1p(self, name: str | None = None) -> Tensor:
        """``log(1 + x)``, accurate near 0."""
    def log1p_(self, name: str | None = None) -> Tensor:
        """``log1p`` in place; returns the tensor that it changed."""
    def log2(self, name: str | None = None) -> Tensor:
        """The logarithm to base 2."""
    def log2_(self, name: str | None = None) -> Tensor:
        """``log2`` in place; returns the tensor that it changed."""
    def log_(self, name: str | None = None) -> Tensor:
        """``log`` in place; returns the tensor that it changed."""
    def log_normal_(
        self, mean: builtins.float = 1.0, std: builtins.float = 2.0, name: str | None = None
    ) -> Tensor:
        """Fill this tensor with values whose logarithms are normal, and return it."""
    def logaddexp(self, y: Operand, name: str | None = None) -> Tensor:
        """``log(exp(x) + exp(y))``, without overflow on the way."""
    def logcumsumexp(
        self,
        axis: builtins.int | None = None,
        dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``log(cumsum(exp(x)))`` without overflow, after a cast to ``dtype`` if that is given."""
    def logical_and(self, y: Operand, name: str | None = None) -> Tensor:
        """Whether both are non-zero."""
    def logical_and_(self, y: Operand, name: str | None = None) -> Tensor:
        """``logical_and`` in place; returns the tensor that it changed."""
    def logical_not(self, name: str | None = None) -> Tensor:
        """Whether each element is zero."""
    def logical_not_(self, name: str | None = None) -> Tensor:
        """``logical_not`` in place; returns the tensor that it changed."""
    def logical_or(self, y: Operand, name: str | None = None) -> Tensor:
        """Whether either is non-zero."""
    def logical_or_(self, y: Operand, name: str | None = None) -> Tensor:
        """``logical_or`` in place; returns the tensor that it changed."""
    def logical_xor(self, y: Operand, name: str | None = None) -> Tensor:
        """Whether just one is non-zero."""
    def logical_xor_(self, y: Operand, name: str | None = None) -> Tensor:
        """``logical_xor`` in place; returns the tensor that it changed."""
    def logit(self, eps: builtins.float | None = None, name: str | None = None) -> Tensor:
        """``log(x / (1 - x))``; with ``eps``, ``x`` is first held between ``eps`` and ``1 - eps``."""
    def logit_(self, eps: builtins.float | None = None, name: str | None = None) -> Tensor:
        """``logit`` in place; returns the tensor that it changed."""
    def logsumexp(
        self, axis: Ints | None = None, keepdim: builtins.bool = False, name: str | None = None
    ) -> Tensor:
        """``log(sum(exp(x)))``, without overflow on the way. A value of -inf gets no gradient."""
    def long(self) -> Tensor:
        """``astype('int64')``"""
    def lstsq(
        self,
        y: Tensor,
        rcond: builtins.float | None = None,
        driver: str | None = None,
        name: str | None = None,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The shortest ``out`` that minimises ``x @ out - y``; residuals; rank; singular values.

        Singular values up to ``rcond`` times the largest count as 0; by default, those that
        ``matrix_rank`` does not count. The driver ``"gels"`` takes ``x`` to be of full rank, so it
        ignores ``rcond`` and gives no rank. ``"gelsd"`` and ``"gelss"`` give the singular values. All
        but the default ``"gelsy"`` give squared residuals if ``x`` is tall and of full rank."""
    def lt(self, y: Operand, name: str | None = None) -> Tensor:
        """``x < y`` for each element."""
    def lu(
        self, pivot: builtins.bool = True, get_infos: builtins.bool = False, name: str | None = None
    ) -> tuple[Tensor, ...]:
        """The factors of ``x = P @ L @ U`` packed in one matrix, and the row swaps, counted from 1.

        ``get_infos`` adds the position, from 1, of each matrix's first zero pivot, or 0 for none."""
    def lu_unpack(
        self,
        y: Tensor,
        unpack_ludata: builtins.bool = True,
        unpack_pivots: builtins.bool = True,
        name: str | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """``(P, L, U)`` from the factors ``x`` and pivots ``y`` of ``lu``; empty if not asked for."""
    @property
    def mT(self) -> Tensor:
        """A view with the last two axes exchanged."""
    def masked_fill(self, mask: Tensor, value: Scalar | Tensor, name: str | None = None) -> Tensor:
        """``value`` where ``mask`` is non-zero and ``x`` elsewhere, in its dtype; all broadcast."""
    def masked_fill_(self, mask: Tensor, value: Scalar | Tensor, name: str | None = None) -> Tensor:
        """``masked_fill`` in place; returns the tensor that it changed."""
    def masked_scatter(self, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
        """``x`` with the first elements of ``value``, in order, where the bool ``mask`` is true."""
    def masked_scatter_(self, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
        """``masked_scatter`` in place; returns the tensor that it changed."""
    def masked_select(self, mask: Tensor, name: str | None = None) -> Tensor:
        """A vector of the elements where the bool ``mask`` is true; the two broadcast."""
    def matmul(
        self,
        y: Tensor,
        transpose_x: builtins.bool = False,
        transpose_y: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """The product over the last two axes, either pair transposed first; the others broadcast.

        A vector on the left is a row, on the right a column, and that axis is left out of the result."""
    def matrix_power(self, n: builtins.int, name: str | None = None) -> Tensor:
        """Each square matrix, or its inverse if ``n`` is negative, multiplied by itself ``n`` times."""
    def matrix_transpose(self, name: str | None = None) -> Tensor:
        """A view with the last two axes swapped."""
    def max(
        self, axis: Ints | None = None, keepdim: builtins.bool = False, name: str | None = None
    ) -> Tensor:
        """The largest value, or nan if there is one. Ties share the gradient equally."""
    def maximum(self, y: Operand, name: str | None = None) -> Tensor:
        """The larger of each pair, or nan if either is. A tie shares the gradient equally."""
    def mean(
        self,
        axis: Ints | None = None,
        keepdim: builtins.bool = False,
        name: str | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Tensor:
        """The average: nan if there is nothing to average, truncated for integers, float32 of bools."""
    def median(
        self,
        axis: builtins.int | None = None,
        keepdim: builtins.bool = False,
        mode: str = "avg",
        name: str | None = None,
    ) -> Any:
        """The middle value, or nan if there is one. Of two it is their mean, in float32 or float64.

        ``mode="min"`` takes the lower instead and, given an axis, returns its positions too."""
    def min(
        self, axis: Ints | None = None, keepdim: builtins.bool = False, name: str | None = None
    ) -> Tensor:
        """The smallest value, or nan if there is one. Ties share the gradient equally."""
    def minimum(self, y: Operand, name: str | None = None) -> Tensor:
        """The smaller of each pair, or nan if either is. A tie shares the gradient equally."""
    def mm(self, mat2: Tensor, name: str | None = None) -> Tensor:
        """``input @ mat2``"""
    def mod(self, y: Operand, name: str | None = None) -> Tensor:
        """``x % y``, which has the sign of ``y``. An integer divisor must not be zero."""
    def mod_(self, y: Operand, name: str | None = None) -> Tensor:
        """``mod`` in place; returns the tensor that it changed."""
    def mode(
        self, axis: builtins.int = -1, keepdim: builtins.bool = False, name: str | None = None
    ) -> tuple[Tensor, Tensor]:
        """The most frequent value along ``axis``, the smallest of several, and its last position."""
    def moveaxis(self, source: Ints, destination: Ints, name: str | None = None) -> Tensor:
        """A view with the axes ``source`` moved to ``destination``, and the rest in order."""
    def msort(self) -> Tensor:
        """``sort`` along the first axis."""
    def mul(self, y: Operand, name: str | None = None) -> Tensor:
        """``x * y``"""
    def mul_(self, y: Operand, name: str | None = None) -> Tensor:
        """``mul`` in place; returns the tensor that it changed."""
    def multi_dot(self, name: str | None = None) -> Tensor:
        """The product of a chain of matrices, in the cheapest order. Either end may be a vector."""
    def multigammaln(self, p: builtins.int, name: str | None = None) -> Tensor:
        """The logarithm of the multivariate gamma function of dimension ``p``."""
    def multigammaln_(self, p: builtins.int, name: str | None = None) -> Tensor:
        """``multigammaln`` in place; returns the tensor that it changed."""
    def multinomial(
        self,
        num_samples: builtins.int = 1,
        replacement: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """Positions along the last axis, drawn in proportion to the weights in a vector or in rows."""
    def multiply(self, y: Operand, name: str | None = None) -> Tensor:
        """``x * y``"""
    def multiply_(self, y: Operand, name: str | None = None) -> Tensor:
        """``multiply`` in place; returns the tensor that it changed."""
    def mv(self, vec: Tensor, name: str | None = None) -> Tensor:
        """A matrix times a vector."""
    def nan_to_num(
        self,
        nan: builtins.float = 0.0,
        posinf: builtins.float | None = None,
        neginf: builtins.float | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``x`` with nan and the infinities replaced; the latter by default with the dtype's limits."""
    def nan_to_num_(
        self,
        nan: builtins.float = 0.0,
        posinf: builtins.float | None = None,
        neginf: builtins.float | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``nan_to_num`` in place; returns the tensor that it changed."""
    def nanmean(
        self, axis: Ints | None = None, keepdim: builtins.bool = False, name: str | None = None
    ) -> Tensor:
        """The average of the values that are not nan; nan if there are none."""
    def nanmedian(
        self,
        axis: Ints | None = None,
        keepdim: builtins.bool = False,
        mode: str = "avg",
        name: str | None = None,
    ) -> Any:
        """``median`` of the values that are not nan, in their dtype. If all are, the position is -1."""
    def nanquantile(
        self,
        q: builtins.float | Sequence[builtins.float] | Tensor,
        axis: Ints | None = None,
        keepdim: builtins.bool = False,
        interpolation: str = "linear",
    ) -> Tensor:
        """``quantile`` of the values that are not nan."""
    def nansum(
        self,
        axis: Ints | None = None,
        dtype: DTypeLike | None = None,
        keepdim: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """``sum`` with nan taken as 0."""
    def narrow(
        self, dim: builtins.int, start: builtins.int | Tensor, length: builtins.int
    ) -> Tensor:
        """A view of ``length`` positions on an axis, from ``start``, which may count from the end."""
    def ndimension(self) -> builtins.int:
        """The number of axes."""
    def ne(self, y: Operand, name: str | None = None) -> Tensor:
        """``x != y`` for each element."""
    def neg(self, name: str | None = None) -> Tensor:
        """``-x``"""
    def neg_(self, name: str | None = None) -> Tensor:
        """``neg`` in place; returns the tensor that it changed."""
    def negative(self, name: str | None = None) -> Tensor:
        """``-x``"""
    def new_empty(
        self,
        size: Ints,
        *more: builtins.int,
        dtype: DTypeLike | None = None,
        device: PlaceLike | None = None,
    ) -> Tensor:
        """``empty``, by default with this tensor's dtype and place."""
    def new_full(
        self,
        size: Ints,
        fill_value: Scalar | Tensor,
        *,
        dtype: DTypeLike | None = None,
        device: PlaceLike | None = None,
    ) -> Tensor:
        """``full``, by default with this tensor's dtype and place."""
    def new_ones(
        self,
        size: Ints,
        *more: builtins.int,
        dtype: DTypeLike | None = None,
        device: PlaceLike | None = None,
    ) -> Tensor:
        """``ones``, by default with this tensor's dtype and place."""
    def new_zeros(
        self,
        size: Ints,
        *more: builtins.int,
        dtype: DTypeLike | None = None,
        device: PlaceLike | None = None,
    ) -> Tensor:
        """``zeros``, by default with this tensor's dtype and place."""
    def nextafter(self, y: Tensor, name: str | None = None) -> Tensor:
        """The neighbour of ``x`` in its dtype, on the side of ``y``."""
    def nonzero(self, as_tuple: builtins.bool = False) -> Any:
        """The positions of the non-zero elements in row-major order, as int64 ``[count, ndim]``.

        With ``as_tuple``, a vector for each axis instead."""
    def norm(
        self,
        p: builtins.float | str | None = None,
        axis: Ints | None = None,
        keepdim: builtins.bool = False,
        out: Tensor | None = None,
        dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``matrix_norm`` over two axes, or else ``vector_norm``; by default of all elements.

        ``p`` defaults to 2, which over two axes is the largest singular value, and not ``"fro"``."""
    def normal_(
        self, mean: complex = 0.0, std: builtins.float = 1.0, name: str | None = None
    ) -> Tensor:
        """Fill this tensor with normal values, and return it."""
    def not_equal(self, y: Operand, name: str | None = None) -> Tensor:
        """``x != y`` for each element."""
    def not_equal_(self, y: Operand, name: str | None = None) -> Tensor:
        """``not_equal`` in place; returns the tensor that it changed."""
    def numel(self, name: str | None = None) -> Tensor:
        """The number of elements, as a 0-d int64 tensor."""
    def numpy(self) -> NDArray[Any]:
        """A copy of the values as a NumPy array. bfloat16 becomes ``ml_dtypes.bfloat16``."""
    @property
    def offset(self) -> builtins.int:
        """The bytes in this tensor's memory before its first element."""
    def ormqr(
        self,
        tau: Tensor,
        y: Tensor,
        left: builtins.bool = True,
        transpose: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """``Q @ y``, or ``y @ Q`` if not ``left``, for ``Q = householder_product(x, tau)``.

        With ``transpose``, the conjugate transpose of ``Q`` is used."""
    def outer(self, y: Tensor, name: str | None = None) -> Tensor:
        """The matrix of ``x[i] * y[j]``, with both flattened."""
    def pca_lowrank(
        self,
        q: builtins.int | None = None,
        center: builtins.bool = True,
        niter: builtins.int = 2,
        name: str | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """``svd_lowrank`` of samples in rows, less their mean; ``V`` holds the principal directions."""
    def permute(self, dims: Ints, *more: builtins.int) -> Tensor:
        """A view whose axis ``i`` is axis ``dims[i]``. The axes may also be given one by one."""
    def pin_memory(self, blocking: builtins.bool = True) -> Tensor:
        """This tensor on the CPU. Pinning is a hint that changes no result, and is not acted on."""
    def pinv(
        self,
        rcond: builtins.float | Tensor | None = None,
        hermitian: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """The Moore-Penrose inverse. Singular values up to ``rcond`` times the largest count as 0.

        By default they are those that ``matrix_rank`` does not count. With ``hermitian``, only the
        lower triangle is read."""
    def polar(self, angle: Tensor, name: str | None = None) -> Tensor:
        """``abs * exp(1j * angle)``"""
    def polygamma(self, n: builtins.int, name: str | None = None) -> Tensor:
        """Derivative number ``n`` of ``digamma``, for ``n`` from 0 to 100."""
    def polygamma_(self, n: builtins.int, name: str | None = None) -> Tensor:
        """``polygamma`` in place; returns the tensor that it changed."""
    def pow(self, y: Operand, name: str | None = None) -> Tensor:
        """``x ** y``. With integers, a negative power is truncated towards zero."""
    def pow_(self, y: Operand, name: str | None = None) -> Tensor:
        """``pow`` in place; returns the tensor that it changed."""
    def prod(
        self,
        axis: Ints | None = None,
        keepdim: builtins.bool = False,
        dtype: DTypeLike | None = None,
        *,
        name: str | None = None,
    ) -> Tensor:
        """The product, after a cast to ``dtype`` if that is given. Bools and integers give int64."""
    def put_along_axis(
        self,
        indices: Tensor,
        values: Scalar | Tensor,
        axis: builtins.int,
        reduce: str = "assign",
        include_self: builtins.bool = True,
        broadcast: builtins.bool = True,
    ) -> Tensor:
        """``arr`` with ``out[i, indices[i, j]] = values[i, j]`` for axis 1, and likewise at any rank.

        With ``reduce`` as "add", "mul" (or "multiply"), "mean", "amax" or "amin", the values that meet
        in an element are combined, along with the old one if ``include_self``. An integer mean floors.

        With ``broadcast``, the values broadcast to the indices, and those to ``arr`` on the other axes
        unless they are longer than ``arr`` on ``axis``. Without it, ``indices`` may be smaller than
        both."""
    def put_along_axis_(
        self,
        indices: Tensor,
        values: Scalar | Tensor,
        axis: builtins.int,
        reduce: str = "assign",
        include_self: builtins.bool = True,
        broadcast: builtins.bool = True,
    ) -> Tensor:
        """``put_along_axis`` in place; returns the tensor that it changed."""
    def qr(self, mode: str = "reduced", name: str | None = None) -> Any:
        """``(Q, R)`` with ``Q @ R = x``, orthonormal columns in ``Q``, and ``R`` upper-triangular.

        ``Q`` has ``min(M, N)`` columns, or ``M`` in mode ``"complete"``. Mode ``"r"`` gives only ``R``."""
    def quantile(
        self,
        q: builtins.float | Sequence[builtins.float] | Tensor,
        axis: Ints | None = None,
        keepdim: builtins.bool = False,
        interpolation: str = "linear",
        name: str | None = None,
    ) -> Tensor:
        """The value at the fraction ``q`` of the way through the sorted ones, or nan if there is one.

        Two or more fractions give a new first axis. Between two values, ``interpolation`` is "linear",
        "lower", "higher", "nearest" or "midpoint"."""
    def rad2deg(self, name: str | None = None) -> Tensor:
        """Radians as degrees."""
    def random_(
        self,
        from_: builtins.int = 0,
        to: builtins.int | None = None,
        *,
        generator: Generator | None = None,
    ) -> Tensor:
        """Fill this tensor as ``randint(from_, to)`` would, and return it.

        With neither bound, it draws from all the non-negative integers that the dtype holds exactly."""
    def rank(self) -> Tensor:
        """The number of axes, as a 0-d int32 tensor."""
    def ravel(self) -> Tensor:
        """The elements as a vector: a view if ``input`` is contiguous."""
    def real(self, name: str | None = None) -> Tensor:
        """The real part."""
    def reciprocal(self, name: str | None = None) -> Tensor:
        """``1 / x``"""
    def reciprocal_(self, name: str | None = None) -> Tensor:
        """``reciprocal`` in place; returns the tensor that it changed."""
    def reduce_as(self, target: Tensor, name: str | None = None) -> Tensor:
        """``x`` summed down to the shape of ``target``, which must broadcast to it."""
    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> HookHandle:
        """Call ``hook`` with this tensor's gradient in each pass; a result replaces the gradient.

        Hooks run in the order of registration, before the pass joins a leaf's ``.grad``."""
    def remainder(self, y: Operand, name: str | None = None) -> Tensor:
        """``x % y``, which has the sign of ``y``. An integer divisor must not be zero."""
    def remainder_(self, y: Operand, name: str | None = None) -> Tensor:
        """``remainder`` in place; returns the tensor that it changed."""
    def renorm(self, p: builtins.float, axis: builtins.int, max_norm: builtins.float) -> Tensor:
        """Scale down each slice along ``axis`` whose ``p``-norm is over ``max_norm``, to that norm."""
    def renorm_(self, p: builtins.float, axis: builtins.int, max_norm: builtins.float) -> Tensor:
        """``renorm`` in place; returns the tensor that it changed."""
    def repeat(self, repeats: Ints, *more: builtins.int) -> Tensor:
        """``tile``, whose counts may also be given one by one."""
    def repeat_interleave(
        self,
        repeats: builtins.int | Tensor,
        axis: builtins.int | None = None,
        name: str | None = None,
        *,
        output_size: builtins.int | None = None,
    ) -> Tensor:
        """Each slice along ``axis``, or each element, repeated where it stands.

        ``repeats`` is one count, or a vector of them. ``output_size`` is checked against their sum."""
    @property
    def requires_grad(self) -> builtins.bool:
        """The opposite of ``stop_gradient``."""
    @requires_grad.setter
    def requires_grad(self, required: builtins.bool) -> None: ...
    def requires_grad_(self, requires_grad: builtins.bool = True) -> Tensor:
        """Set ``requires_grad``, and return this tensor."""
    def reshape(self, shape: Ints, *more: builtins.int, name: str | None = None) -> Tensor:
        """The same elements in another shape: a view if ``x`` is contiguous.

        One size may be -1, which stands for the rest. A 0 copies the size of that axis of ``x``.
        The sizes may also be given one by one."""
    def reshape_(self, shape: Ints, *more: builtins.int, name: str | None = None) -> Tensor:
        """``reshape`` in place; returns the tensor that it changed."""
    def resize_(
        self, shape: Ints, fill_zero: builtins.bool = False, name: str | None = None
    ) -> Tensor:
        """Give this tensor any shape, and return it. Its first elements stay; new ones are zeros.

        Unless the number of elements is the same, it leaves the memory that its views have."""
    def retain_grads(self) -> None:
        """Keep the gradient of the latest pass in ``.grad``, although this tensor is not a leaf."""
    def reverse(self, axis: Ints, name: str | None = None) -> Tensor:
        """A copy in reverse order along these axes."""
    def roll(self, shifts: Ints, axis: Ints | None = None, name: str | None = None) -> Tensor:
        """``x`` shifted along each axis, with what leaves one end entering at the other.

        Without an axis it is the flattened tensor that is shifted."""
    def rot90(self, k: builtins.int = 1, axes: Ints = (0, 1), name: str | None = None) -> Tensor:
        """``x`` turned ``k`` times by a right angle, from the first of two axes towards the second."""
    def round(self, decimals: builtins.int = 0, name: str | None = None) -> Tensor:
        """The nearest number with so many decimal places; a tie goes to the even one."""
    def round_(self, decimals: builtins.int = 0, name: str | None = None) -> Tensor:
        """``round`` in place; returns the tensor that it changed."""
    def rows(self) -> list[builtins.int]:
        """The rows that a sparse gradient holds."""
    def rsqrt(self, name: str | None = None) -> Tensor:
        """``1 / sqrt(x)``"""
    def rsqrt_(self, name: str | None = None) -> Tensor:
        """``rsqrt`` in place; returns the tensor that it changed."""
    def scale(
        self,
        scale: Operand = 1.0,
        bias: builtins.float = 0.0,
        bias_after_scale: builtins.bool = True,
        act: str | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``x * scale + bias``, or ``(x + bias) * scale``, in the dtype of ``x``.

        ``act`` names a function to apply afterwards: "relu", "sigmoid", "softmax" or "tanh"."""
    def scale_(
        self,
        scale: Operand = 1.0,
        bias: builtins.float = 0.0,
        bias_after_scale: builtins.bool = True,
        act: str | None = None,
        name: str | None = None,
    ) -> Tensor:
        """``scale`` in place; returns the tensor that it changed."""
    def scatter(
        self,
        index: Tensor,
        updates: Tensor,
        overwrite: builtins.bool = True,
        name: str | None = None,
    ) -> Tensor:
        """``x`` with row ``index[i]`` replaced by ``updates[i]``; further updates are not used.

        Without ``overwrite``, each indexed row becomes the sum of its updates."""
    def scatter_(
        self,
        index: Tensor,
        updates: Tensor,
        overwrite: builtins.bool = True,
        name: str | None = None,
    ) -> Tensor:
        """``scatter`` in place; returns the tensor that it changed."""
    def scatter_add(self, dim: builtins.int, index: Tensor, src: Tensor) -> Tensor:
        """``scatter_reduce`` by "sum"."""
    def scatter_add_(self, dim: builtins.int, index: Tensor, src: Tensor) -> Tensor:
        """``scatter_add`` in place; returns the tensor that it changed."""
    def scatter_nd(self, updates: Tensor, shape: Ints, name: str | None = None) -> Tensor:
        """``scatter_nd_add`` into zeros of ``shape``."""
    def scatter_nd_add(self, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
        """``x`` with ``updates[i]`` added to ``x[tuple(index[i])]``."""
    def scatter_reduce(
        self,
        dim: builtins.int,
        index: Tensor,
        src: Tensor,
        reduce: str,
        *,
        include_self: builtins.bool = True,
    ) -> Tensor:
        """``put_along_axis`` without broadcasting, by "sum", "prod", "mean", "amax" or "amin"."""
    def select_scatter(
        self, values: Tensor, axis: builtins.int, index: builtins.int, name: str | None = None
    ) -> Tensor:
        """A copy of ``x`` with ``values`` at one position on ``axis``."""
    def set_(
        self,
        source: Tensor | None = None,
        shape: Ints | None = None,
        stride: Ints | None = None,
        offset: builtins.int = 0,
        name: str | None = None,
    ) -> Tensor:
        """Make this tensor share the memory of a constant, from ``offset`` bytes on; and return it.

        Without a source it becomes empty."""
    def set_value(self, value: Any) -> None:
        """Replace the values by those of an array or tensor of the same shape, outside the graph."""
    def sgn(self, name: str | None = None) -> Tensor:
        """-1, 0 or 1; for a complex number, ``x / |x|``."""
    def shard_index(
        self,
        index_num: builtins.int,
        nshards: builtins.int,
        shard_id: builtins.int,
        ignore_value: builtins.int = -1,
    ) -> Tensor:
        """Ids below ``index_num``, counted from the start of one of equal shards, if they are in it."""
    def short(self) -> Tensor:
        """``astype('int16')``"""
    def sigmoid(self, name: str | None = None) -> Tensor:
        """``1 / (1 + exp(-x))``"""
    def sigmoid_(self, name: str | None = None) -> Tensor:
        """``sigmoid`` in place; returns the tensor that it changed."""
    def sign(self, name: str | None = None) -> Tensor:
        """-1, 0 or 1; for a complex number, ``x / |x|``."""
    def signbit(self, name: str | None = None) -> Tensor:
        """Whether each element's sign bit is set, as it is for -0.0."""
    def sin(self, name: str | None = None) -> Tensor:
        """The sine of an angle in radians."""
    def sin_(self, name: str | None = None) -> Tensor:
        """``sin`` in place; returns the tensor that it changed."""
    def sinc(self, name: str | None = None) -> Tensor:
        """``sin(pi x) / (pi x)``, and 1 at 0."""
    def sinc_(self, name: str | None = None) -> Tensor:
        """``sinc`` in place; returns the tensor that it changed."""
    def sinh(self, name: str | None = None) -> Tensor:
        """The hyperbolic sine."""
    def sinh_(self, name: str | None = None) -> Tensor:
        """``sinh`` in place; returns the tensor that it changed."""
    def slice(self, axes: Ints, starts: Ints, ends: Ints) -> Tensor:
        """A view of ``start:end`` on each of ``axes``, by Python's rules for slices."""
    def slice_scatter(
        self,
        value: Tensor,
        axes: Ints,
        starts: Ints,
        ends: Ints,
        strides: Ints,
        name: str | None = None,
    ) -> Tensor:
        """A copy of ``x`` with ``value``, which broadcasts, in place of that ``strided_slice``."""
    def slogdet(self, name: str | None = None) -> Tensor:
        """The determinant's sign and the log of its magnitude, stacked on a new first axis."""
    def softmax(
        self, axis: builtins.int = -1, dtype: DTypeLike | None = None, name: str | None = None
    ) -> Tensor:
        """``exp(x)`` scaled to add up to 1 along ``axis``, after a cast to ``dtype`` if given."""
    def solve(self, y: Tensor, left: builtins.bool = True, name: str | None = None) -> Tensor:
        """The solution of ``x @ out = y``, or of ``out @ x = y`` if not ``left``.

        ``y`` holds vectors if it has one axis, or the shape of ``x`` less its last axis."""
    def sort(
        self,
        axis: builtins.int = -1,
        descending: builtins.bool = False,
        stable: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """The values in order along ``axis``. The sort is stable whatever ``stable`` says."""
    def split(
        self, num_or_sections: Ints, axis: builtins.int = 0, name: str | None = None
    ) -> list[Tensor]:
        """Copies of consecutive parts: so many equal ones, or listed sizes, of which one may be -1."""
    def split_with_sizes(self, split_sizes: Ints, dim: builtins.int = 0) -> list[Tensor]:
        """``split`` into parts of these sizes."""
    def sqrt(self, name: str | None = None) -> Tensor:
        """The square root."""
    def sqrt_(self, name: str | None = None) -> Tensor:
        """``sqrt`` in place; returns the tensor that it changed."""
    def square(self, name: str | None = None) -> Tensor:
        """``x * x``"""
    def square_(self, name: str | None = None) -> Tensor:
        """``square`` in place; returns the tensor that it changed."""
    def squeeze(self, axis: Ints | None = None, name: str | None = None) -> Tensor:
        """A view without those of these axes, by default of all, that have size 1."""
    def squeeze_(self, axis: Ints | None = None, name: str | None = None) -> Tensor:
        """``squeeze`` in place; returns the tensor that it changed."""
    def stanh(
        self,
        scale_a: builtins.float = 0.67,
        scale_b: builtins.float = 1.7159,
        name: str | None = None,
    ) -> Tensor:
        """``scale_b * tanh(scale_a * x)``"""
    def std(
        self,
        axis: Ints | None = None,
        unbiased: builtins.bool = True,
        keepdim: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """The square root of ``var``."""
    def stft(
        self,
        n_fft: builtins.int,
        hop_length: builtins.int | None = None,
        win_length: builtins.int | None = None,
        window: Tensor | None = None,
        center: builtins.bool = True,
        pad_mode: str = "reflect",
        normalized: builtins.bool = False,
        onesided: builtins.bool | None = None,
        name: str | None = None,
    ) -> Tensor:
        """The spectra of windowed frames of ``[T]`` or ``[B, T]``, as ``[..., frequencies, frames]``.

        Frames have ``n_fft`` samples and start ``hop_length`` apart, by default a quarter of that.
        ``center`` first pads each end by half a frame, in ``"reflect"`` or ``"constant"`` mode.
        ``onesided``, the default for real frames, leaves out the negative frequencies."""
    @property
    def stop_gradient(self) -> builtins.bool:
        """Whether ops recorded from now on treat this tensor as a constant."""
    @stop_gradient.setter
    def stop_gradient(self, stop: builtins.bool) -> None: ...
    def stride(self, dim: builtins.int | None = None) -> Any:
        """``strides``, or its entry for one axis."""
    def strided_slice(
        self, axes: Ints, starts: Ints, ends: Ints, strides: Ints, name: str | None = None
    ) -> Tensor:
        """A view of ``start:end:stride`` on each of ``axes``, by Python's rules for slices."""
    def sub(self, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
        """``x - alpha * y``"""
    def sub_(self, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
        """``sub`` in place; returns the tensor that it changed."""
    def subtract(self, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
        """``x - alpha * y``"""
    def subtract_(self, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
        """``subtract`` in place; returns the tensor that it changed."""
    def sum(
        self,
        axis: Ints | None = None,
        dtype: DTypeLike | None = None,
        keepdim: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """The sum, after a cast to ``dtype`` if that is given. Bools and integers give int64."""
    def svd_lowrank(
        self,
        q: builtins.int | None = None,
        niter: builtins.int = 2,
        M: Tensor | None = None,
        name: str | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """``(U, S, V)`` of rank ``q``, by default at most 6, with ``U @ diag(S) @ V^H`` near ``x - M``.

        It takes a random projection, and ``niter`` power iterations (Halko, Martinsson and Tropp)."""
    def swapaxes(
        self, axis0: Ints, axis1: builtins.int | None = None, name: str | None = None
    ) -> Tensor:
        """A view with two axes exchanged. Given one list of all the axes, it is ``transpose``."""
    def swapdims(
        self, dim0: Ints, dim1: builtins.int | None = None, name: str | None = None
    ) -> Tensor:
        """``swapaxes``, with other names for the axes."""
    def t(self, name: str | None = None) -> Tensor:
        """The transpose of a matrix, as a view; a vector or a scalar keeps its shape."""
    def t_(self, name: str | None = None) -> Tensor:
        """``t`` in place; returns the tensor that it changed."""
    def take(self, index: Tensor, mode: str = "raise", name: str | None = None) -> Tensor:
        """The elements of the flattened ``x`` at ``index``, in its shape.

        An index out of range may "raise", "wrap" or "clip"; clipping makes a negative one 0."""
    def take_along_axis(
        self, indices: Tensor, axis: builtins.int, broadcast: builtins.bool = True
    ) -> Tensor:
        """``out[i, j] = arr[i, indices[i, j]]`` for axis 1, and likewise at any rank.

        On the other axes the two broadcast; or else ``indices`` may be the smaller."""
    def take_along_dim(
        self, indices: Tensor, axis: builtins.int, broadcast: builtins.bool = True
    ) -> Tensor:
        """``out[i, j] = arr[i, indices[i, j]]`` for axis 1, and likewise at any rank.

        On the other axes the two broadcast; or else ``indices`` may be the smaller."""
    def tan(self, name: str | None = None) -> Tensor:
        """The tangent of an angle in radians."""
    def tan_(self, name: str | None = None) -> Tensor:
        """``tan`` in place; returns the tensor that it changed."""
    def tanh(self, name: str | None = None) -> Tensor:
        """The hyperbolic tangent."""
    def tanh_(self, name: str | None = None) -> Tensor:
        """``tanh`` in place; returns the tensor that it changed."""
    def tensor_split(
        self, num_or_indices: Ints, axis: builtins.int = 0, name: str | None = None
    ) -> list[Tensor]:
        """Copies of so many parts, the first ones longer by one; or views between listed positions."""
    def tensordot(self, y: Tensor, axes: Any = 2, name: str | None = None) -> Tensor:
        """The sum of products over pairs of axes. The others remain, first those of ``x``.

        ``axes`` is a count of the last axes of ``x`` and the first of ``y``; or a list for both; or a
        list for each, of which the shorter is completed from the longer. Axes of size 1 broadcast."""
    def tile(self, repeat_times: Ints, name: str | None = None) -> Tensor:
        """``x`` repeated along each axis; the counts line up with the last axes."""
    def to(
        self,
        device: PlaceLike | DTypeLike | Tensor | None = None,
        dtype: DTypeLike | None = None,
        blocking: builtins.bool | None = None,
    ) -> Tensor:
        """This tensor on a place, in a dtype, or both, or like another tensor. Gradients flow back.

        ``blocking`` is a hint with no effect on any result."""
    def to_dense(self) -> Tensor:
        """The whole matrix of a sparse gradient; a dense tensor as it is."""
    def tolist(self) -> Any:
        """The values as nested lists of Python numbers."""
    def top_p_sampling(
        self,
        ps: Tensor,
        threshold: Tensor | None = None,
        topp_seed: Tensor | None = None,
        seed: builtins.int = -1,
        k: builtins.int = 0,
        mode: str = "truncated",
        return_top: builtins.bool = False,
        name: str | None = None,
    ) -> tuple[Tensor, ...]:
        """From each row of probabilities, one drawn value and its position, as columns.

        It is one of the largest that together reach the row's ``ps``; the last of them counts only up
        to there, unless ``mode`` is "non-truncated". Values below the row's ``threshold`` are not
        drawn, except the largest. With ``return_top``, ``topk(x, k)`` follows."""
    def topk(
        self,
        k: builtins.int | Tensor,
        axis: builtins.int | None = None,
        largest: builtins.bool = True,
        sorted: builtins.bool = True,
        name: str | None = None,
    ) -> ValuesAndIndices:
        """The ``k`` largest or smallest values along ``axis``, by default the last, and their places.

        They come in order whatever ``sorted`` says, and of equal values the earlier first."""
    def trace(
        self,
        offset: builtins.int = 0,
        axis1: builtins.int = 0,
        axis2: builtins.int = 1,
        name: str | None = None,
    ) -> Tensor:
        """The sum of each ``diagonal``."""
    def transpose(self, perm: Ints, *more: builtins.int, name: str | None = None) -> Tensor:
        """A view whose axis ``i`` is axis ``perm[i]`` of ``x``.

        Two separate integers are a pair of axes to exchange."""
    def transpose_(self, perm: Ints, *more: builtins.int, name: str | None = None) -> Tensor:
        """``transpose`` in place; returns the tensor that it changed."""
    def trapezoid(
        self,
        x: Tensor | None = None,
        dx: Scalar | Tensor | None = None,
        axis: builtins.int = -1,
        name: str | None = None,
    ) -> Tensor:
        """The integral by the trapezoidal rule, over the points ``x`` or steps of ``dx``, else of 1."""
    def tril(self, diagonal: builtins.int = 0, name: str | None = None) -> Tensor:
        """The matrices in the last two axes, with zeros above that diagonal."""
    def tril_(self, diagonal: builtins.int = 0, name: str | None = None) -> Tensor:
        """``tril`` in place; returns the tensor that it changed."""
    def triu(self, diagonal: builtins.int = 0, name: str | None = None) -> Tensor:
        """The matrices in the last two axes, with zeros below that diagonal."""
    def triu_(self, diagonal: builtins.int = 0, name: str | None = None) -> Tensor:
        """``triu`` in place; returns the tensor that it changed."""
    def true_divide(self, other: Operand) -> Tensor:
        """``input / other``; integers give float32."""
    def trunc(self, name: str | None = None) -> Tensor:
        """``x`` without its fraction."""
    def trunc_(self, name: str | None = None) -> Tensor:
        """``trunc`` in place; returns the tensor that it changed."""
    def type_as(self, other: Tensor) -> Tensor:
        """This tensor in the dtype of ``other``."""
    def uint8(self) -> Tensor:
        """``astype('uint8')``"""
    def unbind(self, axis: builtins.int = 0) -> list[Tensor]:
        """A view of each position along ``axis``."""
    def unflatten(self, axis: builtins.int, shape: Ints, name: str | None = None) -> Tensor:
        """A view with ``axis`` cut into axes of these sizes, one of which may be -1."""
    def unfold(
        self, axis: builtins.int, size: builtins.int, step: builtins.int, name: str | None = None
    ) -> Tensor:
        """Windows of ``size`` along ``axis``, ``step`` apart, whose elements are a new last axis."""
    def uniform_(
        self,
        min: builtins.float = 0,
        max: builtins.float = 1.0,
        seed: builtins.int = 0,
        name: str | None = None,
    ) -> Tensor:
        """Fill this tensor as ``uniform`` would, and return it."""
    def unique(
        self,
        return_index: builtins.bool = False,
        return_inverse: builtins.bool = False,
        return_counts: builtins.bool = False,
        axis: builtins.int | None = None,
        dtype: DTypeLike = "int64",
        sorted: builtins.bool = True,
        name: str | None = None,
    ) -> Any:
        """The distinct elements, or slices along ``axis``, ascending whatever ``sorted`` says.

        If asked, a tuple with: where each first occurs, which of them each of ``x`` is, and how often
        each occurs. No two nans are equal. The gradient goes to the first occurrences."""
    def unique_consecutive(
        self,
        return_inverse: builtins.bool = False,
        return_counts: builtins.bool = False,
        axis: builtins.int | None = None,
        dtype: DTypeLike = "int64",
        name: str | None = None,
    ) -> Any:
        """The first of each run of equal elements, or of equal slices along ``axis``.

        If asked, a tuple with: the run that each of ``x`` is in, and the length of each run."""
    def unsqueeze(self, axis: Ints, name: str | None = None) -> Tensor:
        """A view with a new axis of size 1 at ``axis``; several are inserted one after another."""
    def unsqueeze_(self, axis: Ints, name: str | None = None) -> Tensor:
        """``unsqueeze`` in place; returns the tensor that it changed."""
    def unstack(self, axis: builtins.int = 0, num: builtins.int | None = None) -> list[Tensor]:
        """A copy of each position along ``axis``. ``num`` is checked against their number."""
    def vander(
        self,
        n: builtins.int | None = None,
        increasing: builtins.bool = False,
        name: str | None = None,
    ) -> Tensor:
        """The powers of a vector from ``n - 1`` down to 0, as columns; by default a square matrix."""
    def var(
        self,
        axis: Ints | None = None,
        unbiased: builtins.bool | None = None,
        keepdim: builtins.bool = False,
        name: str | None = None,
        *,
        correction: builtins.float = 1,
    ) -> Tensor:
        """The sum of squared deviations over ``n - correction``; ``unbiased`` makes that 1 or 0."""
    def vecdot(self, y: Tensor, axis: builtins.int = -1, name: str | None = None) -> Tensor:
        """The sum of ``conj(x) * y`` along an axis."""
    def view(
        self, shape_or_dtype: Ints | DTypeLike, *more: builtins.int, name: str | None = None
    ) -> Tensor:
        """The same memory in another shape, as ``reshape`` takes it, or read as another dtype.

        It never copies. A dtype of another size changes the length of the last axis."""
    def view_as(self, other: Tensor, name: str | None = None) -> Tensor:
        """``view`` in the shape of ``other``."""
    def view_as_complex(self) -> Tensor:
        """``as_complex``; despite the name, a copy."""
    def view_as_real(self) -> Tensor:
        """``as_real``; despite the name, a copy."""
    def vsplit(self, num_or_indices: Ints, name: str | None = None) -> list[Tensor]:
        """``tensor_split`` along the first of at least two axes."""
    def where(
        self, x: Operand | None = None, y: Operand | None = None, name: str | None = None
    ) -> Any:
        """``x`` where the bool tensor ``condition`` is true, and ``y`` elsewhere; all broadcast.

        Without ``x`` and ``y`` it is ``nonzero(condition, as_tuple=True)``."""
    def where_(
        self, x: Tensor | None = None, y: Operand | None = None, name: str | None = None
    ) -> Tensor:
        """``where`` in place; returns ``x``, which it changed."""
    def zero_(self) -> Tensor:
        """Set every element to 0, and return this tensor."""
