"""Recurrent cells: layers that take one step's input and states, and give an output and states."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from numbagrad.core.dtype import DTypeLike
from numbagrad.core.errors import blame
from numbagrad.core.modules import publish
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, one_of
from numbagrad.nn.initializer import Constant, Uniform
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.parameter import AttrLike, ParamAttr, Parameter, never_train
from numbagrad.ops.create.creation import full
from numbagrad.primitives.nn import cells
from numbagrad.utils.nests import flatten, map_structure


class _Shape:
    """A leaf, although it was given as a sequence."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = list(sizes[1:] if sizes and sizes[0] == -1 else sizes)


def _with_shapes_as_leaves(nest: Any) -> Any:
    if isinstance(nest, dict):
        return {key: _with_shapes_as_leaves(each) for key, each in nest.items()}
    if all(isinstance(each, int) for each in nest):
        return _Shape(nest)
    branches = [_with_shapes_as_leaves(each) for each in nest]
    return type(nest)(*branches) if hasattr(nest, "_fields") else type(nest)(branches)


class RNNCellBase(Layer):
    """The base of cells, whose ``forward(inputs, states)`` gives ``(output, new_states)``."""

    @property
    def state_shape(self) -> Any:
        """The shape of a state without the batch axis, or a nest of such shapes."""
        raise NotImplementedError(f"{type(self).__name__} does not define state_shape")

    @property
    def state_dtype(self) -> Any:
        """The dtype of all states, or a nest with one for each. None is the default dtype."""
        return None

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: Any = None,
        init_value: float = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        """States full of ``init_value``. The batch is axis ``batch_dim_idx`` of ``batch_ref``."""
        like = flatten(batch_ref)[0]
        shapes = _with_shapes_as_leaves(self.state_shape if shape is None else shape)
        types = self.state_dtype if dtype is None else dtype
        if len(flatten(types)) == 1:
            types = map_structure(lambda _: flatten(types)[0], shapes)

        def initial(shape: _Shape, dtype: DTypeLike | None) -> Tensor:
            return full([like.shape[batch_dim_idx], *shape.sizes], init_value, dtype).to(like.place)

        return map_structure(initial, shapes, types)


class StandardCell(RNNCellBase):
    """What the three built-in cells share."""

    weight_ho: Parameter

    def __init__(
        self,
        cell: cells.Cell,
        input_size: int,
        hidden_size: int,
        attrs: Sequence[AttrLike],
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        name = type(self).__name__
        if as_int(f"{name}: hidden_size", hidden_size) < 1:
            raise ValueError(f"{name}: hidden_size must be positive, got {hidden_size}")
        if not 0 <= as_int(f"{name}: proj_size", proj_size) < hidden_size:
            raise ValueError(f"{name}: proj_size must be below {hidden_size}, got {proj_size}")
        self.input_size, self.hidden_size, self.proj_size = input_size, hidden_size, proj_size
        rows = cell.gates * hidden_size
        self.weight_ih = self._parameter([rows, input_size], attrs[0])
        self.weight_hh = self._parameter([rows, proj_size or hidden_size], attrs[1])
        self.bias_ih = self._parameter([rows], attrs[2])
        self.bias_hh = self._parameter([rows], attrs[3])
        if proj_size:
            self.weight_ho = self._parameter([hidden_size, proj_size], attrs[1])

    def _parameter(self, shape: list[int], attr: AttrLike) -> Parameter:
        """An ``attr`` of False freezes it, at 1 for a weight and at 0 for a bias."""
        is_bias, bound = len(shape) == 1, 1 / math.sqrt(self.hidden_size)
        if is_absent := attr is False:
            attr = ParamAttr(initializer=Constant(float(not is_bias)), trainable=False)
        made: Parameter = self.create_parameter(shape, attr, None, is_bias, Uniform(-bound, bound))
        if is_absent and is_bias:
            never_train(made)
        return made

    @property
    def _cell(self) -> cells.Cell:
        raise NotImplementedError

    @property
    def _weights(self) -> cells.Weights:
        return cells.Weights(self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)

    @property
    def state_shape(self) -> Any:
        output = (self.proj_size or self.hidden_size,)
        return output if self._cell.states == 1 else (output, (self.hidden_size,))

    @property
    def state_dtype(self) -> Any:
        return self.weight_hh.dtype

    def _check_weights(self) -> None:
        """The user may have replaced them."""
        rows, weights = self._cell.gates * self.hidden_size, self._weights
        shapes = [None if x is None else x._layout.shape for x in weights]
        features = shapes[0][-1] if shapes[0] else self.input_size
        expected = [(rows, features), (rows, self.proj_size or self.hidden_size), (rows,), (rows,)]
        if shapes != expected:
            raise ValueError(f"expected weights and biases of shapes {expected}, got {shapes}")

    def _checked(self, inputs: Tensor, states: Any, rank: int) -> list[Tensor]:
        """The states as a list. ``inputs`` has ``rank`` axes, and ends in batch and features."""
        found, widths = flatten(states), flatten(self.state_shape)
        try:
            for x in (inputs, *found):
                if not isinstance(x, Tensor) or not x.is_floating_point():
                    kind = x.dtype.name if isinstance(x, Tensor) else type(x).__name__
                    raise TypeError(f"expected floating-point inputs and states, got {kind}")
            self._check_weights()
            if inputs.ndim != rank or inputs.shape[-1] != self.weight_ih.shape[1]:
                wanted = f"{self.input_size} features on the last of {rank} axes"
                raise ValueError(f"expected {wanted}, got shape {inputs.shape}")
            expected, shapes = [[inputs.shape[-2], n] for n in widths], [x.shape for x in found]
            if shapes != expected:
                raise ValueError(f"expected states of shapes {expected}, got {shapes}")
        except (TypeError, ValueError) as error:
            blame(error, type(self).__name__)
            raise
        return found

    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, Any]:
        if states is None and isinstance(inputs, Tensor) and inputs.ndim:
            states = self.get_initial_states(inputs)
        new = cells.step(self._cell, inputs, self._checked(inputs, states, 2), self._weights)
        output = new[0] @ self.weight_ho if self.proj_size else new[0]
        return output, (output, new[1]) if len(new) > 1 else output

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class SimpleRNNCell(StandardCell):
    """``h = activation(x @ weight_ih.T + bias_ih + h @ weight_hh.T + bias_hh)``

    ``activation`` is ``"tanh"`` or ``"relu"``.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: AttrLike = None,
        weight_hh_attr: AttrLike = None,
        bias_ih_attr: AttrLike = None,
        bias_hh_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        cell = cells.SIMPLE[one_of("SimpleRNNCell: activation", activation, list(cells.SIMPLE))]
        attrs = (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        super().__init__(cell, input_size, hidden_size, attrs)
        self.activation = activation

    @property
    def _cell(self) -> cells.Cell:
        return cells.SIMPLE[self.activation]


class LSTMCell(StandardCell):
    """Long short-term memory, with states ``(h, c)``.

    The weights' rows are the input gate, the forget gate, the candidate and the output gate. With a
    ``proj_size``, ``h`` is multiplied by ``weight_ho``, and has that width.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: AttrLike = None,
        weight_hh_attr: AttrLike = None,
        bias_ih_attr: AttrLike = None,
        bias_hh_attr: AttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        attrs = (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        super().__init__(cells.LSTM, input_size, hidden_size, attrs, proj_size)

    @property
    def _cell(self) -> cells.Cell:
        return cells.LSTM


class GRUCell(StandardCell):
    """A gated recurrent unit. The weights' rows are the reset gate, update gate and candidate.

    The reset gate scales the state's product with the candidate's rows, bias included.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: AttrLike = None,
        weight_hh_attr: AttrLike = None,
        bias_ih_attr: AttrLike = None,
        bias_hh_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        attrs = (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        super().__init__(cells.GRU, input_size, hidden_size, attrs)

    @property
    def _cell(self) -> cells.Cell:
        return cells.GRU


publish("numbagrad.nn", RNNCellBase, SimpleRNNCell, LSTMCell, GRUCell)
