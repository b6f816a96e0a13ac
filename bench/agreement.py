"""Whether two libraries computed the same thing."""

from __future__ import annotations

import numpy as np

Results = dict[str, np.ndarray]


def disagreement(ours: Results, theirs: Results, tolerance: float) -> str | None:
    """The first difference that matters, in words, or None.

    Floats may differ by ``tolerance`` times the norm of the array. All else must be equal.
    """
    if ours.keys() != theirs.keys():
        return f"results {sorted(ours)} against {sorted(theirs)}"
    for name, array in ours.items():
        if difference := _difference(array, theirs[name], tolerance):
            return f"{name}: {difference}"
    return None


def _difference(ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> str | None:
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return f"{ours.dtype}{list(ours.shape)} against {theirs.dtype}{list(theirs.shape)}"
    if ours.dtype.kind == "c":
        ours, theirs = (np.stack([x.real, x.imag]) for x in (ours, theirs))
    if ours.dtype.kind != "f":
        unequal = np.count_nonzero(ours != theirs)
        return f"{unequal} of {ours.size} elements differ" if unequal else None
    if not (np.isfinite(ours).all() and np.isfinite(theirs).all()):
        return "not all finite"
    error, size = _norm(ours - theirs), _norm(theirs)
    if error > tolerance * size:
        return f"an error of norm {error:.3g} in values of norm {size:.3g}"
    return None


def _norm(array: np.ndarray) -> float:
    # np.linalg.norm would wake BLAS threads, which then spin through the timing that follows.
    flat = array.ravel(order="K")
    return float(np.sqrt(np.einsum("i,i", flat, flat, dtype=np.float64)))
