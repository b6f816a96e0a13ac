"""A line search for the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6)."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from numbagrad.core.tensor import Tensor

_DECREASE, _CURVATURE = 1e-4, 0.9
_MAX_TRIALS = 25
_LEAST_MOVE = 1e-9


class Point(NamedTuple):
    """The objective at some distance along the line."""

    distance: float
    loss: float
    slope: float
    grad: Tensor


def _cubic_minimum(a: Point, b: Point, least: float, most: float) -> float:
    """Of the cubic with both points' values and slopes, within bounds; or else their middle."""
    a, b = (a, b) if a.distance <= b.distance else (b, a)
    width = b.distance - a.distance
    if width:
        bend = a.slope + b.slope - 3 * (b.loss - a.loss) / width
        discriminant = bend * bend - a.slope * b.slope
        if 0 <= discriminant < math.inf:
            root = math.sqrt(discriminant)
            if divisor := b.slope - a.slope + 2 * root:
                return min(max(b.distance - width * (b.slope + root - bend) / divisor, least), most)
    return (least + most) / 2


def _by_loss(a: Point, b: Point) -> tuple[Point, Point]:
    return (b, a) if b.loss < a.loss else (a, b)


def strong_wolfe(
    probe: Callable[[float], Point], start: Point, distance: float, reach: float
) -> Point:
    """A point that is well below ``start`` and flatter. A unit of distance moves by ``reach``."""

    def too_high(point: Point) -> bool:
        return not point.loss <= start.loss + _DECREASE * point.distance * start.slope

    def flat(point: Point) -> bool:
        return abs(point.slope) <= -_CURVATURE * start.slope

    before, point = start, probe(distance)
    for trials in range(_MAX_TRIALS):
        if too_high(point) or (trials > 1 and point.loss >= before.loss):
            break
        if flat(point):
            return point
        if point.slope >= 0:
            break
        nearest = point.distance + 0.01 * (point.distance - before.distance)
        before, point = point, probe(_cubic_minimum(before, point, nearest, 10 * point.distance))
    else:
        return _by_loss(start, point)[0]

    (best, other), stalled = _by_loss(before, point), False
    for _ in range(trials, _MAX_TRIALS):
        left, right = sorted((best.distance, other.distance))
        if (right - left) * reach < _LEAST_MOVE:
            break
        guess, margin = _cubic_minimum(best, other, left, right), 0.1 * (right - left)
        inside = min(max(guess, left + margin), right - margin)
        # A guess may hug an end of the bracket once, but not twice in a row.
        stalled = guess != inside and not stalled and left < guess < right
        point = probe(guess if stalled else inside)
        if too_high(point) or point.loss >= best.loss:
            best, other = _by_loss(best, point)
        elif flat(point):
            return point
        else:
            passed = point.slope * (other.distance - best.distance) >= 0
            best, other = point, best if passed else other
    return best
