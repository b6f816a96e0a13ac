# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Elementary functions of one tensor."""

from numbagrad.tensor import (abs as abs, abs_ as abs_, acos as acos, acos_ as acos_,
    acosh as acosh, acosh_ as acosh_, asin as asin, asin_ as asin_, asinh as asinh,
    asinh_ as asinh_, atan as atan, atan_ as atan_, atanh as atanh, atanh_ as atanh_, ceil as ceil,
    ceil_ as ceil_, cos as cos, cos_ as cos_, cosh as cosh, cosh_ as cosh_, erf as erf,
    erf_ as erf_, exp as exp, exp_ as exp_, expm1 as expm1, expm1_ as expm1_, floor as floor,
    floor_ as floor_, reciprocal as reciprocal, reciprocal_ as reciprocal_, round as round,
    round_ as round_, rsqrt as rsqrt, rsqrt_ as rsqrt_, sigmoid as sigmoid, sigmoid_ as sigmoid_,
    sin as sin, sin_ as sin_, sinh as sinh, sinh_ as sinh_, sqrt as sqrt, sqrt_ as sqrt_,
    square as square, square_ as square_, tan as tan, tan_ as tan_)  # fmt: skip
