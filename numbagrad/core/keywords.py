"""The keywords that Paddle takes beside those in a signature: ``dim=``, ``out=`` and the like.

They are looked for only after a call has failed, so other calls pay nothing for them.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, cast

# Each stands for the first of these parameters that the function has.
_ALIASES = {
    "A": ("x",),
    "B": ("y",),
    "axis": ("dim",),
    "boundaries": ("sorted_sequence",),
    "dilation": ("dilations",),
    "dim": ("axis", "axes"),
    "dimension": ("axis",),
    "dims": ("repeat_times", "axis", "axes"),
    "dtype": ("shape_or_dtype",),
    "elements": ("x",),
    "end": ("stop",),
    "end_dim": ("stop_axis",),
    "eps": ("epsilon",),
    "exponent": ("y",),
    "from": ("min", "from_"),
    "indices": ("num_or_indices",),
    "indices_or_sections": ("num_or_indices",),
    "input": ("x", "arr", "values"),
    "keepdims": ("keepdim",),
    "kernel_size": ("kernel_sizes",),
    "lambd": ("threshold", "lam"),
    "m": ("num_columns",),
    "mat2": ("y",),
    "module": ("layer", "sublayer"),
    "modules": ("sublayers",),
    "n": ("num_rows",),
    "obj": ("x",),
    "ord": ("p",),
    "other": ("y",),
    "output_size": ("output_sizes",),
    "padding": ("paddings",),
    "persistent": ("persistable",),
    "recurse": ("include_sublayers",),
    "return_indices": ("return_mask",),
    "sections": ("num_or_indices",),
    "size": ("shape", "shape_or_dtype"),
    "sizes": ("shape",),
    "source": ("value",),
    "start_dim": ("start_axis",),
    "steps": ("num",),
    "stride": ("strides",),
    "target": ("label",),
    "tensor": ("y",),
    "tensors": ("x",),
    "test_elements": ("test_x",),
    "to": ("max",),
    "vec2": ("y",),
    "x1": ("x",),
    "x2": ("y",),
}
# PyTorch's ops of these names compute something else, so Paddle refuses its keywords for them.
_STRICT = frozenset({"max", "min", "sort", "split", "unique"})
_ADDED = ("out", "requires_grad", "pin_memory")

F = TypeVar("F", bound=Callable[..., Any])
_other_forms: dict[Callable[..., Any], Callable[..., Any]] = {}


class _Spelling(NamedTuple):
    renamed: Mapping[str, str]
    added: frozenset[str]
    first: str | None  # a keyword to pass by position, since wrappers may name it differently


def meaning(keyword: str, parameters: Container[str]) -> str:
    """The parameter that ``keyword`` stands for; failing that, itself."""
    spellings = keyword, *_ALIASES.get(keyword, ())
    return next((each for each in spellings if each in parameters), keyword)


def second_spellings(parameters: Container[str]) -> dict[str, str]:
    """Each other keyword for one of ``parameters``, with that parameter."""
    return {key: meant for key in _ALIASES if (meant := meaning(key, parameters)) != key}


def respell(kwargs: Mapping[str, Any], spellings: Mapping[str, str]) -> dict[str, Any]:
    """A parameter that is given twice keeps its second spelling, which the callee refuses."""
    return {
        key if spellings.get(key) in kwargs else spellings.get(key, key): value
        for key, value in kwargs.items()
    }


def takes_second_spellings(method: F) -> F:
    """For the methods of layers, which are no ops."""
    spellings = second_spellings(inspect.signature(method).parameters)

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        return method(*args, **respell(kwargs, spellings)) if kwargs else method(*args)

    return cast(F, call)


@functools.lru_cache(1024)
def _spelling(function: Callable[..., Any], keywords: tuple[str, ...]) -> _Spelling | None:
    signature = inspect.signature(function)
    parameters, name = signature.parameters, function.__name__
    gives = str(signature.return_annotation)
    takes_out = ("Tensor" in gives or gives in ("Any", "Found")) and not name.endswith("_")
    renamed, added = {}, set()
    for keyword in keywords:
        if keyword in parameters:
            continue
        meant = meaning(keyword, parameters)
        if keyword in _ADDED and takes_out and (keyword == "out" or "device" in parameters):
            added.add(keyword)
        elif meant not in keywords and not (name in _STRICT and keyword != "keepdims"):
            renamed[keyword] = meant
    first = next(iter(parameters), None)
    return _Spelling(renamed, frozenset(added), first) if renamed or added else None


def other_form(function: Callable[..., Any]) -> Callable[[F], F]:
    """Give ``function`` a second signature, whose second parameter is an axis."""

    def register(form: F) -> F:
        _other_forms[function] = form
        return form

    return register


def _is_in_form(form: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    try:
        bound = inspect.signature(form).bind(*args, **{k: kwargs[k] for k in kwargs if k != "out"})
    except TypeError:
        return False
    return isinstance(bound.args[1], int)


def respelled(
    function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> Callable[[], Any] | None:
    """The call that was meant, if it is spelled in one of Paddle's other ways."""
    form = _other_forms.get(function)
    if form is not None and _is_in_form(form, args, kwargs):
        rest = {key: value for key, value in kwargs.items() if key != "out"}
        return lambda: deliver(form(*args, **rest), kwargs.get("out"))
    spelling = _spelling(function, tuple(kwargs)) if kwargs else None
    if spelling is None:
        return None
    renamed, added, first = spelling
    given = {renamed.get(key, key): value for key, value in kwargs.items() if key not in added}
    if not args and first in given:
        args = [given.pop(first)]
    if function.__name__ == "median" and "dim" in renamed:
        given.setdefault("mode", "min")

    def call() -> Any:
        result = function(*args, **given)
        if "requires_grad" in added and kwargs["requires_grad"]:
            result.stop_gradient = False
        return deliver(result, kwargs["out"]) if "out" in added else result

    return call


def deliver(result: Any, out: Any) -> Any:
    """``out``, a tensor or a sequence of them, after it has been given the result; or that."""
    if out is None:
        return result
    if not isinstance(result, list | tuple):
        return result._delivered_to(out)
    if not isinstance(out, list | tuple) or len(out) != len(result):
        raise TypeError(f"out must be a tuple of {len(result)} Tensors, got {out!r:.60}")
    return tuple(map(deliver, result, out))
