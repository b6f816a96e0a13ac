"""What all optimizers share: groups of parameters, their state, and the course of a step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from numbagrad.autograd.selected_rows import selected_rows_of
from numbagrad.autograd.tracking import clear_gradient
from numbagrad.backend import dtypes
from numbagrad.backend.device import Call, Device, Storage
from numbagrad.backend.dtypes import DType
from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.errors import blame
from numbagrad.core.maps import map_call
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.interceptors import in_use, intercept
from numbagrad.optimizer import saving
from numbagrad.optimizer.groups import (
    NO_PENALTY,
    Clip,
    Decay,
    Group,
    Pairs,
    Parameters,
    Rate,
    as_groups,
    as_learning_rate,
    as_rate,
    as_setting,
    regularizer_of,
)
from numbagrad.optimizer.launching import launch_whole, settle
from numbagrad.optimizer.scheduler import LRScheduler
from numbagrad.optimizer.update import Counters, Slope, State, Step, Update, row_call

# A subclass that changed its rule by one of these would quietly train by its base's rule.
_PADDLES_HOOKS = {"_append_optimize_op", "_apply_optimize", "_create_param_lr", "_finish_update"}
_params_of, _storage_of = itemgetter("params"), itemgetter(0)  # quicker than comprehensions


def setting(name: str) -> Any:
    """A setting as an attribute, as Paddle programs use it. Assigning changes it in all groups."""

    def read(optimizer: Optimizer) -> Any:
        if name not in optimizer._param_groups[0]:
            raise AttributeError(f"{type(optimizer).__name__} has no {name}")
        return optimizer._param_groups[0][name]

    def write(optimizer: Optimizer, value: Any) -> None:
        checked = as_setting(name, value, optimizer._decays_by_itself)
        for group in optimizer._param_groups:
            group[name] = checked

    return property(read, write)


class Optimizer:
    """The base class of optimizers.

    ``learning_rate`` is a number or a scheduler. ``parameters`` is a list of tensors, or of groups:
    dicts with ``"params"`` and any settings that differ. A ``learning_rate`` there, or in a
    ``ParamAttr``, multiplies the optimizer's. A step first clips the gradients by ``grad_clip``,
    and then adds the ``weight_decay``: a regularizer, or a number that means ``L2Decay``.
    """

    # An optimizer declares its state with `_slots` and `_counters`, and its maths with `_update`.
    _decays_by_itself = False  # `weight_decay` is then no regularizer
    _later_counters: tuple[str, ...] = ()  # which `_update` may come to add after the others
    _multi_precision = False
    _steps = 0  # it has grown if, and only if, a step was taken
    _grad_clip = setting("grad_clip")

    def __init__(
        self,
        learning_rate: Rate,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        self._configure(learning_rate, parameters, weight_decay=weight_decay, grad_clip=grad_clip)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if hooks := sorted(_PADDLES_HOOKS & vars(cls).keys()):
            raise TypeError(f"{cls.__name__}: {hooks[0]} would never be called; override step")

    def _configure(
        self, rate: Rate, parameters: Any, multi_precision: bool = False, **settings: Any
    ) -> None:
        try:
            self._learning_rate = as_learning_rate(rate, parameters)
            self._param_groups = as_groups(parameters, settings, self._decays_by_itself)
        except (TypeError, ValueError) as error:
            blame(error, type(self).__name__)
            raise
        self._parameter_list = [x for group in self._param_groups for x in group["params"]]
        self._states = {id(param): State() for param in self._parameter_list}
        self._multi_precision = bool(multi_precision)

    def __getstate__(self) -> dict[str, Any]:
        settle()
        states = [self._states[id(x)] for x in self._parameter_list]
        return {**vars(self), "_states": [(x.slots, x.counters, x.master) for x in states]}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        # Pickles of 0.1 hold the states themselves.
        states = [x if isinstance(x, State) else State(*x) for x in fields["_states"]]
        self._states = dict(zip(map(id, self._parameter_list), states, strict=True))

    def _slots(self, group: Group) -> Mapping[str, float]:
        """The names and first values of the tensors that are kept for each parameter."""
        return {}

    def _counters(self, group: Group) -> Mapping[str, float]:
        """The names and first values of the numbers that are kept for each parameter."""
        return {}

    def _update(self, group: Group, step: Step) -> Update:
        """This step's rule and scalars."""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def _slot_layout(self, name: str, group: Group, param: Layout) -> Layout:
        return param.dense(dtype=dtypes.computed_in(param.dtype))

    def _counter_form(self, param: Layout) -> tuple[Shape, DType]:
        """The shape and dtype that a counter has in a state dict."""
        return (1,), dtypes.real_part(dtypes.computed_in(param.dtype))

    def _tuning(self, group: Group, param: Tensor) -> tuple[float, float]:
        """A factor for this parameter's rate, and its ``Step.decay``."""
        return 1.0, 0.0

    def _skips_absent_rows(self, group: Group, penalty: float) -> bool:
        """Whether rows that a sparse gradient lacks are left alone, and do not count as zeros."""
        return False

    def _use_master_weights(self, wanted: bool) -> None:
        self._multi_precision = wanted
        for state in self._states.values():
            state.layout = None

    def get_lr(self) -> float:
        """The current learning rate."""
        rate = self._learning_rate
        return rate() if isinstance(rate, LRScheduler) else rate

    def set_lr(self, value: float) -> None:
        """Change the learning rate, unless a scheduler sets it. Nothing is compiled again."""
        if isinstance(self._learning_rate, LRScheduler):
            raise RuntimeError("set_lr: a scheduler sets this optimizer's learning rate")
        self._learning_rate = as_rate(value, "set_lr: the learning rate")

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        """Take the learning rate from ``scheduler`` from now on."""
        if not isinstance(scheduler, LRScheduler):
            found = type(scheduler).__name__
            raise TypeError(f"set_lr_scheduler: expected an LRScheduler, got {found}")
        self._learning_rate = scheduler

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Set every existing gradient to None, or to zeros, which are made only if read."""
        for param in self._parameter_list:
            clear_gradient(param, set_to_zero)

    clear_gradients = clear_grad

    def zero_grad(self, set_to_none: bool = True) -> None:
        """``clear_grad``, but to None by default."""
        self.clear_grad(not set_to_none)

    def state_dict(self) -> dict[str, Any]:
        """A copy of the state under Paddle's keys, with the scheduler's as ``"LR_Scheduler"``."""
        settle()
        return saving.state_dict_of(self)

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continue from a ``state_dict``. If that does not fit, nothing changes.

        Parameters are found by name, or in order if the generated names differ.
        """
        try:
            if not isinstance(state_dict, Mapping):
                raise TypeError(f"expected a dict, got {type(state_dict).__name__}")
            self._restore(state_dict)
        except (TypeError, ValueError) as error:
            blame(error, "set_state_dict")
            raise

    load_state_dict = set_state_dict

    def _restore(self, state_dict: Mapping[str, Any]) -> None:
        saving.restore(self, state_dict)

    def step(self) -> None:
        """Update each parameter that has a gradient and is not stopped.

        After Ctrl-C, the step was taken whole or not at all. If memory runs out, no parameter or
        state changes. In both cases gradients may have been clipped.
        """
        self._step([*map(_params_of, self._param_groups)])

    def minimize(
        self,
        loss: Tensor,
        startup_program: None = None,
        parameters: Iterable[Tensor] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
    ) -> tuple[list[Any], list[tuple[Tensor, Tensor]]]:
        """``step`` for ``parameters`` (all, by default) less ``no_grad_set``.

        As in Paddle, call ``loss.backward()`` first. Gives ``[]`` and the (param, grad) pairs.
        """
        if not isinstance(loss, Tensor):
            raise TypeError(f"minimize: loss must be a Tensor, got {type(loss).__name__}")
        chosen = {id(param) for param in parameters or self._parameter_list}
        if not chosen <= self._states.keys():
            raise ValueError("minimize: parameters must be among those of the optimizer")
        spared = {x if isinstance(x, str) else id(x) for x in no_grad_set or ()}
        return [], self._step(
            [
                [x for x in group["params"] if id(x) in chosen and not {id(x), x.name} & spared]
                for group in self._param_groups
            ]
        )

    def _step(self, params: Sequence[Sequence[Tensor]]) -> list[tuple[Tensor, Tensor]]:
        """Update these parameters of each group."""
        if in_use:
            return intercept("update", Optimizer._clip_and_apply, self, params)  # type: ignore[no-any-return]
        return self._clip_and_apply(params)

    def _kept_for(self, param: Tensor) -> list[Tensor]:
        """The tensors of a parameter's state."""
        return self._states[id(param)].written(param)[1:]

    def _clip_and_apply(self, params: Sequence[Sequence[Tensor]]) -> list[tuple[Tensor, Tensor]]:
        """All that needs memory comes before the first write."""
        calls: defaultdict[Device, list[Call]] = defaultdict(list)
        done: list[tuple[Storage, State, Counters]] = []
        grouped, all_pairs, clips = [], [], False
        for at, group in enumerate(self._param_groups):
            pairs = []
            for param in params[at]:
                if param._edge is not None and (grad := param._edge.visible_grad()) is not None:
                    pairs.append((param, grad))
            grouped.append((group, pairs))
            all_pairs += pairs
            clips |= group["grad_clip"] is not None
        for group, clipped in _clipped(grouped) if clips else grouped:
            self._prepare(group, clipped, calls, done)

        def commit() -> None:
            for storage, state, counters in done:
                storage.version = state.version = storage.version + 1
                state.counters = counters
            self._steps += 1

        launch_whole(calls, len({*map(_storage_of, done)}) == len(done), commit)
        return all_pairs

    def _prepare(
        self,
        group: Group,
        pairs: Sequence[tuple[Tensor, Tensor]],
        calls: defaultdict[Device, list[Call]],
        done: list[tuple[Storage, State, Counters]],
    ) -> None:
        rate, scale = self.get_lr() * group["learning_rate"], group.get("rescale_grad", 1.0)
        usual = NO_PENALTY if self._decays_by_itself else regularizer_of(group["weight_decay"])
        states, tuning = self._states, self._tuning
        known: dict[object, Update] = {}
        previous = None
        for param, grad in pairs:
            state, storage = states[id(param)], param._storage
            if state.layout is not param._layout:
                self._follow(state, group, param)
            if state.master is not None:
                state.reconcile(param)
            factor, decay = tuning(group, param)
            if attributes := getattr(param, "optimize_attr", None):
                factor *= attributes.get("learning_rate", 1.0)
            regularizer = getattr(param, "regularizer", None) or usual
            if (current := (factor, state.counters, decay, state.dtype, regularizer)) != previous:
                if (found := known.get(current)) is None:  # most parameters share their scalars
                    step = Step(rate * factor, state.counters, decay, state.dtype)
                    found = known[current] = self._update(group, step)
                rule, own, counters = update = found
                previous, slope = current, regularizer._slope
                scalars = scale, regularizer._coeff, *own
            key = rule, slope, grad._layout, storage, param._offset
            if type(grad) is Tensor and state.head_key == key:
                call = state.head + (grad._storage, grad._offset) + scalars  # noqa: RUF005
            else:
                call = self._call(group, state, update, slope, scalars, param, grad)
            calls[param._layout.device].append(call)
            done.append((storage, state, counters))

    def _call(
        self,
        group: Group,
        state: State,
        update: Update,
        slope: Slope,
        scalars: Sequence[float],
        param: Tensor,
        grad: Tensor,
    ) -> Call:
        """The work that updates one parameter."""
        if type(grad) is not Tensor and (selected := selected_rows_of(grad)) is not None:
            if self._skips_absent_rows(group, scalars[1]):
                written = state.written(param)
                formula = state.formula(update.rule, slope, len(scalars), written, [grad])
                return row_call(formula, written, selected, scalars)
            grad = selected.to_dense()
        return state.dense_call(update.rule, slope, scalars, param, grad)

    def _follow(self, state: State, group: Group, param: Tensor) -> None:
        layout = param._layout
        if state.slots is None:
            rounded = Step(0, (), 0, dtypes.computed_in(layout.dtype)).rounded
            state.counters = tuple(map(rounded, self._counters(group).values()))
        slots = {
            name: (self._slot_layout(name, group, layout), first)
            for name, first in self._slots(group).items()
        }
        state.follow(param, slots, self._multi_precision and layout.dtype in dtypes.HALVES)


def _clipped(grouped: Sequence[tuple[Group, Pairs]]) -> Sequence[tuple[Group, Pairs]]:
    """Each ``grad_clip`` gets the gradients of all its groups at once, for a global norm's sake."""
    if len(grouped) == 1:
        ((group, pairs),) = grouped
        return [(group, group["grad_clip"](pairs))]
    shared: dict[int, tuple[Clip, list[tuple[Tensor, Tensor]]]] = {}
    for group, pairs in grouped:
        shared.setdefault(id(group["grad_clip"]), (group["grad_clip"], []))[1].extend(pairs)
    new = {
        id(pair[0]): pair
        for clip, pairs in shared.values()
        for pair in (pairs if clip is None else clip(pairs))
    }
    return [(group, [new[id(x)] for x, _ in pairs if id(x) in new]) for group, pairs in grouped]


def call_with(
    state: State,
    update: Update,
    slope: Slope,
    scalars: Sequence[float],
    written: list[Tensor],
    read: Sequence[Tensor],
) -> Call:
    """An update on other operands than the usual ones. The first that is read is the gradient."""
    formula = state.formula(update.rule, slope, len(scalars), written, read)
    return map_call(formula, [*written, *written, *read], *scalars)
