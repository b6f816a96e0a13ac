"""Fit the polynomials of ``numbagrad/backend/maths`` and write ``coefficients.py`` there."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np

Curve = Callable[[Any], Any]
Setting = tuple[float, float, int] | None  # the range and the degree, if the dtype needs a fit
TARGET = Path(__file__).parents[1] / "numbagrad/backend/maths/coefficients.py"


def remez(curve: Curve, weight: Curve, low: float, high: float, degree: int) -> list[Any]:
    """The polynomial with the least greatest weighted error, lowest power first."""
    steps = 40 * (degree + 1)
    angles = [mp.pi * (i + 0.5) / (steps + 1) for i in range(steps + 1)]
    grid = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    values, weights = [curve(x) for x in grid], [weight(x) for x in grid]
    peaks = list(range(0, steps + 1, 40))
    for _ in range(30):
        rows = [
            [grid[at] ** power for power in range(degree + 1)] + [(-1) ** turn / weights[at]]
            for turn, at in enumerate(peaks)
        ]
        *terms, level = mp.lu_solve(mp.matrix(rows), mp.matrix([values[at] for at in peaks]))
        errors = [
            w * (y - sum(term * x**power for power, term in enumerate(terms)))
            for x, y, w in zip(grid, values, weights, strict=True)
        ]
        peaks = [0]
        for at, error in enumerate(errors):
            if (error > 0) != (errors[peaks[-1]] > 0):
                peaks.append(at)
            elif abs(error) > abs(errors[peaks[-1]]):
                peaks[-1] = at
        if max(map(abs, errors)) < 1.05 * abs(level):
            break
        while len(peaks) > degree + 2:
            peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    print(f"  degree {degree}: error {float(max(map(abs, errors))):.1e}")
    return terms


def of_root(curve: Curve) -> Curve:
    return lambda z: curve(mp.sqrt(z))


def erfinv_ratio(u: Any) -> Any:
    y = mp.sqrt(-mp.expm1(8 - 24 / (u + 2)))
    return mp.erfinv(y) / y


# name: (meaning, curve, weight, then the settings for float32 and for float64)
FITS: dict[str, tuple[str, Curve, Curve, Setting, Setting]] = {
    "EXP": (
        "exp(r) = 1 + r + r^2 P(r)",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: 0.1 + abs(r),
        (-0.347, 0.3471, 4),
        (-0.347, 0.3471, 10),
    ),
    "LOG": (
        "2 atanh(s) = 2s + 2s^3/3 + s^5 P(s^2)",
        of_root(lambda s: (2 * mp.atanh(s) - 2 * s - 2 * s**3 / 3) / s**5),
        lambda z: (z + 0.001) ** 2,
        (0, 0.0295, 2),
        (0, 0.0295, 6),
    ),
    "SIN": (
        "sin(r) = r + r^3 P(r^2)",
        of_root(lambda r: (mp.sin(r) - r) / r**3),
        lambda z: z + 0.01,
        (0, 0.64, 2),
        (0, 0.64, 5),
    ),
    "COS": (
        "cos(r) = 1 - r^2/2 + r^4 P(r^2)",
        of_root(lambda r: (mp.cos(r) - 1 + r**2 / 2) / r**4),
        lambda z: (z + 0.01) ** 2,
        (0, 0.64, 2),
        (0, 0.64, 5),
    ),
    "ATAN": (
        "atan(t) = t + t^3 P(t^2)",
        of_root(lambda t: (mp.atan(t) - t) / t**3),
        lambda z: z + 0.01,
        (0, 1, 7),
        (0, 1, 19),
    ),
    "ERF": (
        "erf(x) = x + x P(x^2), up to 1",
        of_root(lambda x: mp.erf(x) / x - 1),
        lambda z: 1,
        (0, 1, 6),
        (0, 1, 11),
    ),
    "ERF_TAIL": (
        "erf(1 + u) = 1 - exp(P(u))",
        lambda u: mp.log(mp.erfc(1 + u)),
        lambda u: mp.erfc(1 + u) + mp.mpf(10) ** -12,
        (0, 3, 5),
        (0, 5, 17),
    ),
    "NORMAL_TAIL": (
        "cdf(-x) = exp(P(x))",
        lambda x: mp.log(mp.ncdf(-x)),
        lambda x: mp.ncdf(-x) + mp.mpf(10) ** -12,
        (0, 5.7, 7),
        (0, 8.5, 22),
    ),
    "ERFINV": (
        "erfinv(y) = y P(24 / (8 - log(1 - y^2)) - 2)",
        erfinv_ratio,
        lambda u: 1 / erfinv_ratio(u),
        None,
        (-1, 1, 20),
    ),
}


def main() -> None:
    mp.mp.dps = 80
    lines = [
        '"""Minimax polynomials, lowest power first. Written by tools/fit_polynomials.py."""',
        "",
        "from numbagrad.backend.dtypes import float32, float64",
        "",
        "# fmt: off",
    ]
    for name, (meaning, curve, weight, *settings) in FITS.items():
        print(name)
        lines += [f"# {meaning}", f"{name} = {{"]
        for dtype, setting in zip((np.float32, np.float64), settings, strict=True):
            if setting is None:
                continue
            terms = [str(dtype(float(term))) for term in remez(curve, weight, *setting)]
            lines.append(f"    {dtype.__name__}: (")
            lines += [f"        {', '.join(terms[i : i + 3])}," for i in range(0, len(terms), 3)]
            lines.append("    ),")
        lines.append("}")
    TARGET.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
