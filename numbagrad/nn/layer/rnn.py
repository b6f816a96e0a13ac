"""Layers that run cells over sequences."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.core.errors import blame
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real, one_of
from numbagrad.nn.layer.container import LayerList
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.layer.rnn_cells import (
    GRUCell as GRUCell,
    LSTMCell as LSTMCell,
    RNNCellBase as RNNCellBase,
    SimpleRNNCell as SimpleRNNCell,
    StandardCell,
)
from numbagrad.nn.layer.tree import alias_members
from numbagrad.nn.parameter import AttrLike
from numbagrad.ops.nn.dropout import dropout
from numbagrad.ops.shape.joining import concat, stack, unbind
from numbagrad.primitives.counting import positions
from numbagrad.primitives.index_checks import check_integers
from numbagrad.primitives.nn.cells import Weights
from numbagrad.primitives.nn.recurrence import each_step, run_cell
from numbagrad.utils.nests import flatten, map_structure


def _time_first(x: Tensor, time_major: bool) -> Tensor:
    """It also undoes itself."""
    return x if time_major else x.moveaxis(0, 1)


def _live_steps(x: Tensor, lengths: Tensor | None) -> Tensor | None:
    """For time-major inputs: bools ``[steps, batch, 1]``, true within each sequence's length."""
    steps, batch = x.shape[:2]
    if not steps:
        raise ValueError("the inputs must have at least one step")
    if lengths is None:
        return None
    if not isinstance(lengths, Tensor):
        raise TypeError(f"sequence_length must be a Tensor, got {type(lengths).__name__}")
    check_integers("sequence_length", lengths)
    if lengths.shape != [batch]:
        raise ValueError(f"sequence_length must have shape [{batch}], got {lengths.shape}")
    return positions(x, (steps, 1, 1)) < lengths.to(x.place).unsqueeze(1)


def choose_rows(flags: Tensor, chosen: Tensor, otherwise: Tensor) -> Tensor:
    """``where``, with ``flags`` lined up with the first axes."""
    flags = flags.reshape([*flags.shape, *[1] * (chosen.ndim - flags.ndim)])
    result: Tensor = flags.where(chosen, otherwise)
    return result


def _run_whole(
    cell: StandardCell, reverse: bool, x: Tensor, states: Any, live: Tensor | None
) -> list[Tensor]:
    """The outputs of a built-in cell on time-major inputs, and then its final states."""
    states = cell.get_initial_states(x, batch_dim_idx=1) if states is None else states
    projection = cell.weight_ho if cell.proj_size else None
    initial = cell._checked(x, states, 3)
    return run_cell(cell._cell, reverse, x, cell._weights, initial, live, projection)


def _is_plain(cell: Layer) -> bool:
    """Whether it takes the built-in step, with the weights that it holds now."""
    changed = cell._forward_pre_hooks or "forward" in vars(cell)
    return type(cell) in (SimpleRNNCell, LSTMCell, GRUCell) and not changed


def _with_finite_padding(live: Tensor, x: Tensor) -> Tensor:
    """A gradient of 0 times a nan or an inf is nan. Other padding stays, for Paddle's outputs."""
    if not (x.is_floating_point() or x.is_complex()):
        return x
    kept = live.reshape([*x.shape[:2], *[1] * (x.ndim - 2)]) | x.isfinite()
    result: Tensor = kept.where(x, 0)
    return result


def _run_steps(
    cell: Any, reverse: bool, inputs: Any, states: Any, live: Tensor | None, options: dict[str, Any]
) -> tuple[list[Any], Any]:
    """Each step's output of any cell on time-major inputs, and its final states."""
    outputs, order = [], -1 if reverse else 1
    streams = map_structure(lambda x: iter(each_step(x)[::order]), inputs)
    for time in range(len(flatten(inputs)[0]))[::order]:
        output, new = cell(map_structure(next, streams), states, **options)
        if live is not None:
            new = map_structure(functools.partial(choose_rows, live[time, :, 0]), new, states)
        outputs.append(output)
        states = new
    return outputs[::order], states


def _run_level(
    cell: StandardCell, reverse: bool, x: Tensor, states: Any, live: Tensor | None
) -> list[Tensor]:
    """``_run_whole``, also for a cell that must be called, such as one under ``weight_norm``."""
    if _is_plain(cell):
        return _run_whole(cell, reverse, x, states, live)
    if states is None:
        states = cell.get_initial_states(x, batch_dim_idx=1)
    elif len(states) == 1:
        (states,) = states
    outputs, states = _run_steps(cell, reverse, x, states, live, {})
    return [stack(outputs), *flatten(states)]


def _unroll(
    cell: Any,
    reverse: bool,
    time_major: bool,
    inputs: Any,
    states: Any,
    lengths: Tensor | None,
    options: dict[str, Any],
) -> tuple[Any, Any]:
    leaves = flatten(inputs)
    if not all(isinstance(x, Tensor) for x in leaves):
        raise TypeError("the inputs of a recurrent layer must be a Tensor, or a nest of them")
    if not leaves or min(x.ndim for x in leaves) < 2:
        raise ValueError("the inputs of a recurrent layer need an axis of steps and one of samples")
    if states is None:
        states = cell.get_initial_states(batch_ref=inputs, batch_dim_idx=int(time_major))
    inputs = map_structure(lambda x: _time_first(x, time_major), inputs)
    first = flatten(inputs)[0]
    if any(len(x) != len(first) for x in flatten(inputs)):
        raise ValueError("the inputs of a recurrent layer must have the same number of steps")
    live = _live_steps(first, lengths)
    is_simple = first is inputs and first.ndim == 3 and live is None and not options
    if is_simple and _is_plain(cell) and not cell._forward_post_hooks:
        output, *finals = _run_whole(cell, reverse, first, states, None)
        return _time_first(output, time_major), tuple(finals) if finals[1:] else finals[0]

    if live is not None:
        inputs = map_structure(functools.partial(_with_finite_padding, live), inputs)
    outputs, states = _run_steps(cell, reverse, inputs, states, live, options)
    return map_structure(lambda *xs: stack(xs, int(not time_major)), *outputs), states


class RNN(Layer):
    """Runs any ``cell`` over ``[batch, steps, ...]``, or ``[steps, batch, ...]`` if ``time_major``.

    It gives ``(outputs, final_states)``. Beyond a sample's ``sequence_length`` its states stay as
    they are, and a nan or inf in its inputs counts as 0. Inputs, outputs and states may be nests,
    and further keywords go to the cell.
    """

    def __init__(self, cell: Layer, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self,
        inputs: Any,
        initial_states: Any = None,
        sequence_length: Tensor | None = None,
        **kwargs: Any,
    ) -> tuple[Any, Any]:
        given = (inputs, initial_states, sequence_length, kwargs)
        return _unroll(self.cell, self.is_reverse, self.time_major, *given)


class BiRNN(Layer):
    """An ``RNN`` each way. The outputs are joined on the last axis, and the states are a pair."""

    def __init__(self, cell_fw: Layer, cell_bw: Layer, time_major: bool = False) -> None:
        super().__init__()
        sizes = [getattr(cell, "input_size", None) for cell in (cell_fw, cell_bw)]
        if sizes[0] != sizes[1]:
            raise ValueError(f"BiRNN: the cells must have one input_size, got {sizes}")
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(
        self,
        inputs: Any,
        initial_states: Any = None,
        sequence_length: Tensor | None = None,
        **kwargs: Any,
    ) -> tuple[Any, tuple[Any, Any]]:
        pair = (None, None) if initial_states is None else initial_states
        if len(pair) != 2:
            raise ValueError(f"BiRNN: initial_states must be a pair, got {len(pair)} of them")
        (ahead, last), (behind, first) = (
            _unroll(cell, bool(at), self.time_major, inputs, pair[at], sequence_length, kwargs)
            for at, cell in enumerate((self.cell_fw, self.cell_bw))
        )
        return map_structure(lambda *halves: concat(halves, -1), ahead, behind), (last, first)


class _Stacked(LayerList):
    """Layers of built-in cells, in one direction or both.

    Each of the cells' parameters has a second, flat name here, such as ``weight_hh_l0``. Setting
    or deleting it under either name does so under both.
    """

    def __init__(
        self,
        make_cell: Callable[..., StandardCell],
        input_size: int,
        hidden_size: int,
        num_layers: int,
        direction: str,
        time_major: bool,
        dropout: float,
        *attrs: AttrLike,
    ) -> None:
        super().__init__()
        name, kinds = type(self).__name__, Weights._fields
        one_of(f"{name}: direction", direction, ("forward", "bidirect", "bidirectional"))
        if as_int(f"{name}: num_layers", num_layers) < 1:
            raise ValueError(f"{name}: num_layers must be positive, got {num_layers}")
        if not 0 <= as_real(f"{name}: dropout", dropout) <= 1:
            raise ValueError(f"{name}: dropout must be from 0 to 1, got {dropout}")
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.num_directions = 1 if direction == "forward" else 2
        self.time_major, self.dropout = time_major, dropout
        options = {f"{kind}_attr": attr for kind, attr in zip(kinds, attrs, strict=True)}
        width = input_size
        for _ in range(num_layers):
            cells = [make_cell(width, hidden_size, **options) for _ in range(self.num_directions)]
            ahead, behind = cells[0], cells[-1]
            both = ahead is not behind
            self.append(BiRNN(ahead, behind, time_major) if both else RNN(ahead, False, time_major))
            width = len(cells) * (cells[0].proj_size or hidden_size)
        self.proj_size, self.state_components = cells[0].proj_size, cells[0]._cell.states

        self._flat_names = self._deal_flat_names(
            [kind for kind in kinds if "weight" in kind or options[f"{kind}_attr"] is not False]
        )
        for flat_name, (cell, kind) in self._flat_names.items():
            setattr(self, flat_name, getattr(cell, kind))
        self._link_flat_names()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_flat_names" not in state:  # an older pickle
            kinds = [kind for kind in Weights._fields if f"{kind}_l0" in state]
            self._flat_names = self._deal_flat_names(kinds)
        self._link_flat_names()

    def _deal_flat_names(self, kinds: Sequence[str]) -> dict[str, tuple[Layer, str]]:
        """For each flat name, a cell and its own name for that parameter.

        They are dealt out in order, as in Paddle's checkpoints, even where a projection or a frozen
        bias puts them out of step.
        """
        flat_names = [
            f"{kind}_l{layer}{suffix}"
            for layer in range(self.num_layers)
            for suffix in ("", "_reverse")[: self.num_directions]
            for kind in kinds
        ]
        own_names = [*Weights._fields, *["weight_ho"] * bool(self.proj_size)]
        held = [(cell, name) for layer in self for cell in layer.children() for name in own_names]
        return dict(zip(flat_names, held, strict=False))

    def _link_flat_names(self) -> None:
        for flat_name, (cell, kind) in self._flat_names.items():
            alias_members(self, flat_name, cell, kind)

    def flatten_parameters(self) -> None:
        """A hint that changes nothing: the weights need no common buffer here."""

    def _states_of_cells(self, given: Any) -> list[Any]:
        count = self.num_layers * self.num_directions
        if given is None:
            return [None] * count
        parts = flatten(given)
        if not parts or not all(isinstance(x, Tensor) and x.shape[:1] == [count] for x in parts):
            raise ValueError(f"initial_states must hold Tensors of shape [{count}, batch, width]")
        return list(zip(*map(unbind, parts), strict=True))

    def _run(self, inputs: Tensor, initial: Any, lengths: Tensor | None) -> tuple[Tensor, Any]:
        if not isinstance(inputs, Tensor):
            raise TypeError(f"expected a Tensor, got {type(inputs).__name__}")
        if inputs.ndim != 3:
            raise ValueError(f"expected inputs with 3 axes, got shape {inputs.shape}")
        x, states = _time_first(inputs, self.time_major), iter(self._states_of_cells(initial))
        live, finals = _live_steps(x, lengths), []
        if live is not None:  # a nan in the padding would reach the weights' gradients
            x = live.where(x, 0)
        for depth, layer in enumerate(self):
            if depth and self.dropout:
                x = dropout(x, self.dropout, training=self.training)
            x, cells = x.contiguous(), enumerate(layer._sub_layers.values())
            runs = [_run_level(cell, bool(at), x, next(states), live) for at, cell in cells]
            x = concat([run[0] for run in runs], -1) if runs[1:] else runs[0][0]
            finals += [run[1:] for run in runs]
        last = tuple(stack(parts) for parts in zip(*finals, strict=True))
        x = x if live is None else live.where(x, 0)
        return _time_first(x, self.time_major), last if last[1:] else last[0]

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Tensor | None = None
    ) -> tuple[Tensor, Any]:
        try:
            return self._run(inputs, initial_states, sequence_length)
        except Exception as error:
            blame(error, type(self).__name__)
            raise

    def extra_repr(self) -> str:
        usual = {"num_layers": 1, "time_major": False, "dropout": 0}
        unusual = [f", {k}={getattr(self, k)}" for k in usual if getattr(self, k) != usual[k]]
        return f"{self.input_size}, {self.hidden_size}{''.join(unusual)}"


class SimpleRNN(_Stacked):
    """Layers of ``SimpleRNNCell``. It is called as ``GRU`` is."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: AttrLike = None,
        weight_hh_attr: AttrLike = None,
        bias_ih_attr: AttrLike = None,
        bias_hh_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            functools.partial(SimpleRNNCell, activation=activation),
            *(input_size, hidden_size, num_layers, direction, time_major, dropout),
            *(weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr),
        )
        self.activation = activation


class LSTM(_Stacked):
    """Layers of ``LSTMCell``. It is called as ``GRU`` is, but its states are a pair ``(h, c)``."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: AttrLike = None,
        weight_hh_attr: AttrLike = None,
        bias_ih_attr: AttrLike = None,
        bias_hh_attr: AttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        super().__init__(
            functools.partial(LSTMCell, proj_size=proj_size),
            *(input_size, hidden_size, num_layers, direction, time_major, dropout),
            *(weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr),
        )


class GRU(_Stacked):
    """Layers of ``GRUCell``, with ``dropout`` between them; ``direction`` may be ``"bidirect"``.

    It takes ``[batch, steps, input_size]``, or steps first if ``time_major``, and gives ``(outputs,
    final_states)``. States are ``[num_layers * directions, batch, hidden_size]``. Beyond a sample's
    ``sequence_length`` its inputs are not read, its outputs are 0, and its states stay as they are.
    A weight such as ``weight_hh_l0`` may be tied, replaced or computed, as in any other layer.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: AttrLike = None,
        weight_hh_attr: AttrLike = None,
        bias_ih_attr: AttrLike = None,
        bias_hh_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            GRUCell,
            *(input_size, hidden_size, num_layers, direction, time_major, dropout),
            *(weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr),
        )
