"""Limited-memory BFGS, on all the parameters as one vector."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from numbagrad.backend import dtypes
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real, one_of
from numbagrad.dispatch.grad_mode import enable_grad, no_grad
from numbagrad.dispatch.interceptors import Rewriter, intercepting, rewriters
from numbagrad.ops.create.creation import to_tensor, zeros_like
from numbagrad.ops.shape.joining import concat
from numbagrad.optimizer.groups import Clip, Decay, Parameters, Rate, as_rate
from numbagrad.optimizer.line_search import Point, strong_wolfe
from numbagrad.optimizer.optimizer import Optimizer
from numbagrad.optimizer.saving import restore_scheduler, scheduler_state

_LEAST_CURVATURE = 1e-10


def _dot(x: Tensor, y: Tensor) -> float:
    return float(x.dot(y))


def _largest(x: Tensor) -> float:
    return float(x.abs().max())


class LBFGS(Optimizer):
    """A quasi-Newton method that remembers ``history_size`` steps. ``step`` needs a closure.

    One call makes up to ``max_iter`` steps and about ``max_eval`` evaluations. It ends sooner once
    no gradient exceeds ``tolerance_grad``, or the loss or the parameters change by less than
    ``tolerance_change``. ``line_search_fn`` is None, for steps of ``learning_rate``, or
    ``"strong_wolfe"``. Put any penalty in the loss: ``weight_decay`` and ``grad_clip`` would make
    the gradient disagree with it, and are refused.
    """

    def __init__(
        self,
        learning_rate: Rate = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip)
        for group in self._param_groups:
            if group["weight_decay"] or group["grad_clip"] or group["learning_rate"] != 1:
                raise ValueError("LBFGS: takes no weight_decay, grad_clip, or rate for a group")
        if not all(param.is_floating_point() for param in self._parameter_list):
            raise TypeError("LBFGS: each parameter must have a real floating-point dtype")
        self.max_iter = as_int("LBFGS: max_iter", max_iter)
        self.max_eval = (
            max_iter * 5 // 4 if max_eval is None else as_int("LBFGS: max_eval", max_eval)
        )
        self.tolerance_grad = as_rate(tolerance_grad, "LBFGS: tolerance_grad")
        self.tolerance_change = as_rate(tolerance_change, "LBFGS: tolerance_change")
        self.history_size = as_int("LBFGS: history_size", history_size)
        if self.history_size < 1:
            raise ValueError(f"LBFGS: history_size must be at least 1, got {history_size}")
        if line_search_fn is not None:
            one_of("LBFGS: line_search_fn", line_search_fn, ["strong_wolfe"])
        self.line_search_fn = line_search_fn
        self.state: dict[str, Any] = {}

    def _flat(self, tensors: list[Tensor]) -> Tensor:
        types = [dtypes.computed_in(param.dtype) for param in self._parameter_list]
        dtype = functools.reduce(dtypes.promote, types)
        return concat([x.detach().reshape([x.size]).astype(dtype) for x in tensors])

    def _flat_grad(self) -> Tensor:
        grads = [None if x.stop_gradient else x.grad for x in self._parameter_list]
        pairs = zip(self._parameter_list, grads, strict=True)
        return self._flat([zeros_like(x) if grad is None else grad.to_dense() for x, grad in pairs])

    def _move(self, origin: Tensor, direction: Tensor, distance: float) -> None:
        self._place(origin + direction * distance)

    def _place(self, values: Tensor) -> None:
        start = 0
        for param in self._parameter_list:
            if not param.stop_gradient:
                param.copy_(values[start : start + param.size].reshape(param.shape))
            start += param.size

    def _direction(self, grad: Tensor) -> Tensor:
        """Learn from the last step, then apply the inverse Hessian by the two-loop recursion."""
        state = self.state
        if "d" not in state:
            state.update(old_yk=[], old_sk=[], ro=[], H_diag=1.0)
            return grad.neg()
        change, step = grad - state["prev_flat_grad"], state["d"] * state["alpha"]
        if (curvature := _dot(change, step)) > _LEAST_CURVATURE:
            for key, value in ("old_yk", change), ("old_sk", step), ("ro", 1 / curvature):
                state[key] = [*state[key], value][-self.history_size :]
            state["H_diag"] = curvature / _dot(change, change)
        history = list(zip(state["old_yk"], state["old_sk"], state["ro"], strict=True))
        direction: Tensor = -grad
        shares = []
        for change, step, inverse in reversed(history):
            shares.append(_dot(step, direction) * inverse)
            direction = direction - change * shares[-1]
        direction = direction * float(state["H_diag"])
        for change, step, inverse in history:
            direction = direction + step * (shares.pop() - _dot(change, direction) * inverse)
        return direction

    def step(self, closure: Callable[[], Tensor]) -> Tensor:  # type: ignore[override]
        """Minimise the loss, and give its first value.

        ``closure()`` clears the gradients, computes the loss, calls ``backward``, and returns it.
        After Ctrl-C or an error, the parameters and the history are those of the last whole step.
        """
        if not callable(closure):
            raise TypeError(f"step: closure must be callable, got {type(closure).__name__}")
        autocast = rewriters(Rewriter)  # is for the closure alone

        def evaluate() -> Tensor:
            self.state["func_evals"] += 1
            with enable_grad(), intercepting(*autocast):
                return closure()

        state: dict[str, Any] = dict(self.state)
        origin: Tensor | None = None

        def begin_step() -> Tensor:
            nonlocal state, origin
            state, origin = dict(self.state), self._flat(self._parameter_list)
            return origin

        try:
            with no_grad(), intercepting(without=Rewriter):
                return self._minimise(evaluate, begin_step)
        except BaseException:
            self.state = state
            if origin is not None:
                with no_grad(), intercepting(without=Rewriter):
                    self._place(origin)
            raise

    def _minimise(self, evaluate: Callable[[], Tensor], begin_step: Callable[[], Tensor]) -> Tensor:
        state = self.state
        state.setdefault("n_iter", 0)
        budget = state.setdefault("func_evals", 0) + self.max_eval

        def probe(origin: Tensor, direction: Tensor, distance: float) -> Point:
            self._move(origin, direction, distance)
            loss, grad = float(evaluate()), self._flat_grad()
            return Point(distance, loss, _dot(grad, direction), grad)

        first_loss = evaluate()
        loss, grad = float(first_loss), self._flat_grad()
        for remaining in reversed(range(self.max_iter)):
            if _largest(grad) <= self.tolerance_grad:
                break
            origin = begin_step()
            distance = self.get_lr() * (1 if "d" in state else min(1, 1 / float(grad.abs().sum())))
            direction = self._direction(grad)
            state.update(d=direction, alpha=distance, prev_flat_grad=grad, prev_loss=loss)
            state["n_iter"] += 1
            start = Point(0.0, loss, _dot(grad, direction), grad)
            if not start.slope <= -self.tolerance_change:
                break
            reach = _largest(direction)
            if self.line_search_fn is not None:
                along = functools.partial(probe, origin, direction)
                distance, loss, _, grad = strong_wolfe(along, start, distance, reach)
                state["alpha"] = distance
                self._move(origin, direction, distance)
            elif remaining:
                _, loss, _, grad = probe(origin, direction, distance)
            else:
                self._move(origin, direction, distance)
            change = min(reach * distance, abs(loss - start.loss))
            if change < self.tolerance_change or state["func_evals"] >= budget:
                break
        return first_loss

    def _step(self, *args: Any) -> Any:
        raise TypeError("minimize: LBFGS evaluates the loss many times; call step(closure)")

    def state_dict(self) -> dict[str, Any]:
        """The history, as ``"state"``, and the scheduler's state if there is one."""
        return {"state": dict(self.state), **scheduler_state(self)}

    def _restore(self, state_dict: Mapping[str, Any]) -> None:
        saved = state_dict.get("state")
        if not isinstance(saved, Mapping):
            raise ValueError("'state' is missing, or is no dict")
        like = self._flat(self._parameter_list)

        def vector(key: str, value: Any) -> Tensor:
            if not isinstance(value, Tensor | np.ndarray) or list(value.shape) != like.shape:
                raise ValueError(f"{key!r} must hold tensors of shape {like.shape}")
            return to_tensor(value, like.dtype, like.place)

        state: dict[str, Any] = {
            key: as_int(key, saved.get(key, 0)) for key in ("func_evals", "n_iter")
        }
        if "d" in saved:
            state |= {key: as_real(key, saved.get(key)) for key in ("alpha", "H_diag", "prev_loss")}
            state |= {key: vector(key, saved.get(key)) for key in ("d", "prev_flat_grad")}
            state["ro"] = [as_real("ro", x) for x in saved.get("ro", ())]
            for key in "old_yk", "old_sk":
                state[key] = [vector(key, x) for x in saved.get(key, ())]
                if len(state[key]) != len(state["ro"]):
                    raise ValueError(f"{key!r} and 'ro' differ in length")
        restore_scheduler(self, state_dict)
        self.state = state
