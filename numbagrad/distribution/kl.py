"""The Kullback-Leibler divergence, by a rule for each pair of distribution types."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from numbagrad.core.tensor import Tensor
from numbagrad.distribution.distribution import Distribution

Rule = TypeVar("Rule", bound=Callable[[Any, Any], Tensor])

_rules: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {}


def register_kl(cls_p: type[Distribution], cls_q: type[Distribution]) -> Callable[[Rule], Rule]:
    """A decorator that makes a function of ``(p, q)`` the rule for these types and subclasses."""
    if not all(isinstance(cls, type) and issubclass(cls, Distribution) for cls in (cls_p, cls_q)):
        raise TypeError(
            f"register_kl: expected subclasses of Distribution, got {cls_p} and {cls_q}"
        )

    def register(rule: Rule) -> Rule:
        _rules[cls_p, cls_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean under ``p`` of ``log(p / q)``, by the rule for the nearest types; ``p``'s first."""
    for cls_p in type(p).__mro__:
        for cls_q in type(q).__mro__:
            if (cls_p, cls_q) in _rules:
                return _rules[cls_p, cls_q](p, q)
    raise NotImplementedError(
        f"kl_divergence: there is no rule for {type(p).__name__} and {type(q).__name__}; "
        "add one with register_kl"
    )
