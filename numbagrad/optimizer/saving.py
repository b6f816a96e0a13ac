"""An optimizer's state as Paddle's state dict, and back.

A key is ``<parameter>_<slot>_0``, with ``_fp32_master_0`` before the slot if there is a master
copy. The numbers are higher if Paddle has made such a name before.
"""

from __future__ import annotations

import collections
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from numbagrad.backend import dtypes
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import copy_of, filled
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor
from numbagrad.ops.create.creation import to_tensor
from numbagrad.optimizer.groups import Group
from numbagrad.optimizer.scheduler import LRScheduler
from numbagrad.optimizer.update import State

if TYPE_CHECKING:
    from numbagrad.optimizer.optimizer import Optimizer

_SCHEDULER, _MASTERS = "LR_Scheduler", "master_weights"
_Entries = dict[str, tuple[str, Any]]  # one parameter's key and value for each slot


def _by_name(optimizer: Optimizer) -> dict[str, tuple[Tensor, Group]]:
    """Copies of a parameter may share its name, so later ones get a number."""
    seen: collections.Counter[str] = collections.Counter()
    named = {}
    for group in optimizer._param_groups:
        for param in group["params"]:
            copies = seen[param.name]
            named[f"{param.name}_copy_{copies}" if copies else param.name] = param, group
            seen[param.name] += 1
    return named


def state_dict_of(optimizer: Optimizer) -> dict[str, Any]:
    result: dict[str, Any] = {}
    masters = {}
    started = any(state.slots is not None for state in optimizer._states.values())
    for name, (param, group) in _by_name(optimizer).items():
        state = optimizer._states[id(param)]
        if state.slots is None:
            if not started or param.stop_gradient:
                continue
            state = State()  # with every trained parameter listed, their order identifies them
        if state.layout is not param._layout:
            optimizer._follow(state, group, param)
        prefix = name
        if state.master is not None:
            state.reconcile(param)
            masters[name], prefix = copy_of(state.master), f"{name}_fp32_master_0"
        shape, dtype = optimizer._counter_form(param._layout)
        slots = dict(zip(optimizer._slots(group), map(copy_of, state.slots or ()), strict=True))
        counters = *optimizer._counters(group), *optimizer._later_counters
        for counter, value in zip(counters, state.counters, strict=False):
            slots[counter] = filled(param._layout.dense(shape, dtype), value)
        for slot, tensor in slots.items():
            tensor.name = f"{prefix}_{slot}_0"
            result[tensor.name] = tensor
    if masters:
        result[_MASTERS] = masters
    return result | scheduler_state(optimizer)


def restore(optimizer: Optimizer, state_dict: Mapping[str, Any]) -> None:
    named, saved = _by_name(optimizer), _by_saved_name(optimizer, state_dict)
    states = {identity: State() for identity in optimizer._states}
    for old, new in _matched(optimizer, saved, named).items():
        param, group = named[new]
        states[id(param)] = _state(optimizer, group, param._layout, old, saved[old])
    restore_scheduler(optimizer, state_dict)
    optimizer._states = states


def scheduler_state(optimizer: Optimizer) -> dict[str, Any]:
    rate = optimizer._learning_rate
    return {_SCHEDULER: rate.state_dict()} if isinstance(rate, LRScheduler) else {}


def restore_scheduler(optimizer: Optimizer, state_dict: Mapping[str, Any]) -> None:
    if isinstance(optimizer._learning_rate, LRScheduler):
        if _SCHEDULER not in state_dict:
            raise ValueError(f"the optimizer has a scheduler, but {_SCHEDULER!r} is missing")
        optimizer._learning_rate.set_state_dict(state_dict[_SCHEDULER])


def _by_saved_name(optimizer: Optimizer, state_dict: Mapping[str, Any]) -> dict[str, _Entries]:
    known = {
        slot
        for group in optimizer._param_groups
        for slot in (*optimizer._slots(group), *optimizer._counters(group))
    } | {*optimizer._later_counters}
    pattern = re.compile(rf"(.+?)(?:_fp32_master_\d+)?_({'|'.join(sorted(known))})_\d+")
    saved: dict[str, _Entries] = collections.defaultdict(dict)
    for key, value in state_dict.items():
        if key not in (_SCHEDULER, _MASTERS, "StructuredToParameterName@@"):
            if not (known and isinstance(key, str) and (found := pattern.fullmatch(key))):
                raise ValueError(f"{key!r} is not part of this {type(optimizer).__name__}'s state")
            saved[found[1]][found[2]] = key, value
    masters = state_dict.get(_MASTERS, {})
    if not isinstance(masters, Mapping):
        raise TypeError(f"{_MASTERS!r} must be a dict, got {type(masters).__name__}")
    for name, value in masters.items():
        saved[str(name)][_MASTERS] = f"{_MASTERS}/{name}", value
    return saved


def _matched(
    optimizer: Optimizer, saved: Mapping[str, _Entries], named: Mapping[str, tuple[Tensor, Group]]
) -> dict[str, str]:
    """For the names in a state dict, those of the parameters that they stand for."""
    trained = [name for name, (param, _) in named.items() if not param.stop_gradient]
    if saved.keys() <= named.keys() or (trained and saved.keys() >= set(trained)):
        return {name: name for name in saved if name in named}
    halves = [name for name in trained if named[name][0].dtype in dtypes.HALVES]
    for candidates in (trained, list(named), halves):
        if len(candidates) == len(saved):
            return _in_order(saved, candidates, _was_sorted(optimizer, saved))
    stranger = next(entries for name, entries in saved.items() if name not in named)
    raise ValueError(
        f"{next(iter(stranger.values()))[0]!r} names no parameter of this optimizer, and the state "
        f"of {len(saved)} parameters cannot be given in order to {len(trained)}; to get the same "
        "names again, build the model under utils.unique_name.guard()"
    )


def _in_order(saved: Mapping[str, _Entries], names: list[str], was_sorted: bool) -> dict[str, str]:
    """A state dict lists the parameters as its optimizer did, unless it has been reordered.

    That shows in the kinds of its names, or in sorted keys. What is then left to go by is the order
    in which the parameters of each kind were made.
    """
    if _kinds(saved) != _kinds(names) or was_sorted:
        old, new = sorted(saved, key=_making), sorted(names, key=_making)
        if _kinds(old) == _kinds(new):
            return dict(zip(old, new, strict=True))
    return dict(zip(saved, names, strict=True))


def _was_sorted(optimizer: Optimizer, saved: Mapping[str, _Entries]) -> bool:
    """The keys of a few layers may be sorted by chance, if the optimizer's slots are."""
    group = optimizer._param_groups[0]
    slots = [*optimizer._slots(group), *optimizer._counters(group)]
    keys = [x[slot][0] for x in saved.values() for slot in x if slot != _MASTERS]
    return keys == sorted(keys) and slots != sorted(slots)


def _kinds(names: Iterable[str]) -> list[str]:
    return [_making(name)[0] for name in names]


def _making(name: str) -> tuple[str, list[int]]:
    """The kind of a generated name, and its numbers."""
    return re.sub(r"\d+", "", name), [*map(int, re.findall(r"\d+", name))]


def _state(
    optimizer: Optimizer, group: Group, param: Layout, name: str, entries: _Entries
) -> State:
    def tensor(slot: str, layout: Layout) -> Tensor:
        if slot not in entries:
            raise ValueError(f"'{name}_{slot}_0' is missing")
        key, value = entries[slot]
        if isinstance(value, tuple) and len(value) == 2:  # as Paddle pickles a nested tensor
            value = value[1]
        if not isinstance(value, Tensor | np.ndarray):
            raise TypeError(f"{key!r} must be a Tensor or an array, got {type(value).__name__}")
        if tuple(value.shape) != layout.shape:
            raise ValueError(f"{key!r} has shape {list(value.shape)}, not {list(layout.shape)}")
        return to_tensor(value, layout.dtype, place_of(layout.device))

    slots = [tensor(x, optimizer._slot_layout(x, group, param)) for x in optimizer._slots(group)]
    form = param.dense(*optimizer._counter_form(param))
    counters = []
    later = {counter: 0 for counter in optimizer._later_counters if counter in entries}
    for counter, first in {**optimizer._counters(group), **later}.items():
        values = tensor(counter, form)
        counters.append(values.flatten()[0].item() if values.size else first)
    master = tensor(_MASTERS, param.dense(dtype=dtypes.float32)) if _MASTERS in entries else None
    return State(slots, tuple(counters), master)
