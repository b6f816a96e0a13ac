"""An optimizer's arguments, checked and made into groups of parameters with their settings."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real
from numbagrad.optimizer.scheduler import LRScheduler
from numbagrad.regularizer import L2Decay, WeightDecayRegularizer

Rate: TypeAlias = float | LRScheduler
Parameters: TypeAlias = Iterable[Tensor] | Iterable[Mapping[str, Any]]
Decay: TypeAlias = float | WeightDecayRegularizer | None
Pairs: TypeAlias = Sequence[tuple[Tensor, Tensor]]
Clip: TypeAlias = Callable[[Pairs], Pairs] | None
Group: TypeAlias = dict[str, Any]  # "params", and a value for each of the optimizer's settings

NO_PENALTY = L2Decay(0.0)
_FLAGS = ("amsgrad", "centered", "lazy_mode", "use_nesterov")


def as_rate(value: Any, what: str = "learning_rate", below: float = math.inf) -> float:
    number = as_real(what, value)
    if not 0 <= number < below:
        raise ValueError(f"{what} must be in [0, {below}), got {number}")
    return number


def as_learning_rate(value: Any, parameters: Any) -> Rate:
    if isinstance(value, LRScheduler):
        return value
    if isinstance(value, list | tuple | Mapping | Iterator) or hasattr(value, "parameters"):
        raise TypeError(
            f"the first argument is learning_rate, a number or a scheduler, but got "
            f"{type(value).__name__}; give the parameters as parameters=model.parameters()"
        )
    if parameters is None:
        raise TypeError("parameters must be a list, given as in parameters=model.parameters()")
    return as_rate(value)


def regularizer_of(decay: Decay) -> WeightDecayRegularizer:
    if isinstance(decay, WeightDecayRegularizer):
        return decay
    return L2Decay(decay) if decay else NO_PENALTY


def as_setting(name: str, value: Any, decays_by_itself: bool) -> Any:
    if name in _FLAGS:
        return bool(value)
    if name == "grad_clip":
        if value is not None and (not callable(value) or isinstance(value, type)):
            raise TypeError(f"grad_clip must be like nn.ClipGradByNorm(1.0), got {value!r:.60}")
        return value
    if name == "batch_num":
        if as_int(name, value) < 1:
            raise ValueError(f"batch_num must be at least 1, got {value}")
        return int(value)
    if name == "weight_decay":
        if isinstance(value, WeightDecayRegularizer) and not decays_by_itself:
            return value
        value = 0.0 if value is None else value
    is_beta = name in ("beta1", "beta2")
    number = as_rate(value, name, below=1 if is_beta else math.inf)
    return value if is_beta and isinstance(value, Tensor) else number  # read at each step


def _as_params(given: Any) -> list[Tensor]:
    params = list(given)
    for param in params:
        if not isinstance(param, Tensor) or not param.is_leaf:
            found = "the result of an op" if isinstance(param, Tensor) else type(param).__name__
            raise TypeError(f"each parameter must be a leaf Tensor, got {found}")
    return list({id(param): param for param in params}.values())


def _check_ordered(what: str, given: Any) -> None:
    if not isinstance(given, Iterable) or isinstance(given, Tensor | Mapping | set | frozenset):
        found = type(given).__name__
        raise TypeError(f"{what} must be a list, such as model.parameters(); got {found}")


def as_groups(parameters: Any, defaults: Mapping[str, Any], decays_by_itself: bool) -> list[Group]:
    """One group for a plain list. Keys that are no setting stay in a group, as the user's own."""
    _check_ordered("parameters", parameters)
    given = list(parameters)
    if not given or not all(isinstance(entry, Mapping) for entry in given):
        given = [{"params": given}]
    defaults, groups = {**defaults, "learning_rate": 1.0}, []
    for entry in given:
        if "params" not in entry:
            raise ValueError(f"a group of parameters needs the key 'params', got {list(entry)}")
        params = [entry["params"]] if isinstance(entry["params"], Tensor) else entry["params"]
        _check_ordered("a group's params", params)
        group = {**entry, "params": _as_params(params)}
        for name, default in defaults.items():
            group[name] = as_setting(name, entry.get(name, default), decays_by_itself)
        groups.append(group)
    identities = [id(param) for group in groups for param in group["params"]]
    if not identities:
        raise ValueError("parameters is empty")
    if len(set(identities)) < len(identities):
        raise ValueError("a parameter is in more than one group")
    return groups
