"""The one place where ops are declared. Namespaces, methods, stubs and generic tests read it."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any, Literal, TypedDict, TypeVar, Unpack, cast

from numbagrad.core.methods import TensorMethods
from numbagrad.dispatch.calling import general_call, quick_binary, quick_unary
from numbagrad.dispatch.classes import AS_GIVEN, COMPUTES, WIDEST, Anomaly, Precision
from numbagrad.dispatch.definition import Definition, Function, Shortcut
from numbagrad.dispatch.keywords import OUT, Keywords, Overload
from numbagrad.dispatch.operators import attach_operator
from numbagrad.dispatch.replaying import replaying

F = TypeVar("F", bound=Function)
# Given an op, and a function that makes a public function of a body; gives the in-place form.
InPlace = Callable[[Definition, Callable[[Function], Function]], Function]

OPS: dict[str, Definition] = {}  # by path
DEFINITIONS: dict[Function, Definition] = {}  # by public function
_BY_NAMESPACE: dict[str, dict[str, Function]] = defaultdict(dict)


class Options(TypedDict, total=False):
    method: Literal[True] | Collection[str]
    operator: str
    inplace: InPlace
    aliases: Collection[str]
    keywords: Keywords
    overload: Overload
    autocast: Precision
    anomaly: Anomaly
    writes: bool
    pointwise: bool
    shortcut: Shortcut
    replays: bool
    front: Callable[[Function], Function]


def op(namespace: str | None = None, **options: Unpack[Options]) -> Callable[[F], F]:
    """Declare an op, which ``namespace`` exports, as ``"tensor.math"`` does ``add``.

    - ``method``: it is a method of its first argument, under all its names or under those listed.
    - ``operator``: ``"add"`` gives it ``+``.
    - ``inplace``: how ``name_`` is derived; one of the functions of ``primitives.inplace``.
    - ``aliases``: second names. One that ends in an underscore is the in-place form's.
    - ``keywords``, ``overload``: second keywords and a second signature.
    - ``autocast``, ``anomaly``: its classes. By default ``WIDEST`` and ``COMPUTES``.
    - ``writes``: it changes its first argument, and so is never cast.
    - ``pointwise``: it promotes its operands without a copy, which autocast then leaves to it.
    - ``shortcut``: the plans that a plain call may run at once.
    - ``replays``: its primitives follow from its arguments alone, so a call that keeps coming may
      skip the body. Such an op reads no settings or other state, and gives no warnings.
    - ``front``: given the public function, makes one with a quicker way for its usual calls.
    """
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"op: there is no option {min(unknown)!r}")
    methods, writes = options.get("method", ()), options.get("writes", False)

    def declare(body: F) -> F:
        name = body.__name__
        rest = (
            options.get("keywords", {}),
            options.get("overload"),
            AS_GIVEN if writes else options.get("autocast", WIDEST),
            options.get("anomaly", COMPUTES),
            writes,
            options.get("pointwise", "shortcut" in options),
            options.get("shortcut"),
            options.get("replays", False),
        )
        first, *others = (
            Definition(each, name, body, namespace, methods is True or each in methods, *rest, body)
            for each in (name, *[f"{name}_"] * ("inplace" in options), *options.get("aliases", ()))
        )
        public = _public(first)
        _add(first, options["front"](public) if "front" in options else public, body.__doc__)
        for each in others:
            if each.name.endswith("_"):
                _add_in_place(each, first, options["inplace"])
            else:
                _add(each, _public(each), body.__doc__)
        if "operator" in options:
            attach_operator(
                options["operator"], first.public, first.shortcut and first.shortcut.plans
            )
        return cast(F, first.public)

    return declare


def _public(definition: Definition) -> Function:
    general = general_call(definition)
    if definition.shortcut is None:
        return replaying(definition.name, general) if definition.replays else general
    plans, operands = definition.shortcut
    return (quick_unary if operands == 1 else quick_binary)(definition.name, plans, general)


def _add_in_place(definition: Definition, original: Definition, derive: InPlace) -> None:
    """It resolves only its first argument's keywords, and leaves the others to the original."""
    first = original.body.__code__.co_varnames[0]
    spellings = {key: meant for key, meant in original.keywords.items() if meant == first}
    definition.keywords = {first: first, **spellings, **OUT}
    definition.autocast, definition.writes = AS_GIVEN, True
    definition.overload, definition.shortcut, definition.replays = None, None, False

    def around(body: Function) -> Function:
        definition.body = functools.update_wrapper(body, original.body, updated=())
        return general_call(definition)

    doc = f"``{definition.name[:-1]}`` in place; returns the tensor that it changed."
    _add(definition, derive(original, around), doc)


def _add(definition: Definition, public: Function, doc: str | None) -> None:
    if (path := definition.path) in OPS:
        raise ValueError(f"op: {path} is declared twice")
    functools.update_wrapper(public, definition.body, updated=())
    name, namespace = definition.name, definition.namespace
    public.__name__, public.__doc__ = name, doc
    # By these, pickle finds it again under a public path.
    public.__qualname__ = name if namespace else f"Tensor.{name}"
    at_top = namespace is None or namespace.startswith("tensor")
    public.__module__ = "numbagrad" if at_top else f"numbagrad.{namespace}"
    definition.public = public
    OPS[path] = DEFINITIONS[public] = definition
    _BY_NAMESPACE[f"{namespace}."][name] = public
    if definition.is_method:
        setattr(TensorMethods, name, public)


def export(module: dict[str, Any], *namespaces: str, without: Collection[str] = ()) -> list[str]:
    """Give a module the ops declared for these namespaces or their parts, and list the names."""
    parts = tuple(f"{namespace}." for namespace in namespaces)
    groups = [ops for namespace, ops in _BY_NAMESPACE.items() if namespace.startswith(parts)]
    found = {name: function for ops in groups for name, function in ops.items()}
    module.update({name: found[name] for name in found.keys() - without})
    return sorted(found.keys() - without)
