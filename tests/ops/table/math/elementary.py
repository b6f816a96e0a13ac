import numpy as np
import scipy.special

import numbagrad as ng
from tests.ops.case import each
from tests.ops.dtypes import ALL, ORDERED, inexact
from tests.ops.inputs import positive, values

X, POSITIVE, WITHIN_ONE = values(3, 4), positive(3, 4), values(3, 4, low=-0.9, high=0.9)


def function(op, reference, *args, takes=ALL, **options):
    return each(op, reference, *args, takes=takes, gives=inexact, **options)


CASES = [
    function(ng.exp, np.exp, template=True),
    function(ng.expm1, np.expm1),
    function(ng.log, np.log, POSITIVE),
    function(ng.log1p, np.log1p, POSITIVE),
    function(ng.log2, np.log2, POSITIVE),
    function(ng.log10, np.log10, POSITIVE),
    function(ng.sqrt, np.sqrt, POSITIVE),
    function(ng.rsqrt, lambda x: 1 / np.sqrt(x), POSITIVE),
    function(ng.sin, np.sin, values(3, 4, low=-9, high=9)),
    function(ng.cos, np.cos, values(3, 4, low=-9, high=9)),
    function(ng.tan, np.tan, values(3, 4, low=-1.3, high=1.3)),
    function(ng.asin, np.arcsin, WITHIN_ONE, takes=ORDERED),
    function(ng.acos, np.arccos, WITHIN_ONE, takes=ORDERED),
    function(ng.atan, np.arctan, takes=ORDERED),
    function(ng.sinh, np.sinh),
    function(ng.cosh, np.cosh),
    function(ng.tanh, np.tanh),
    function(ng.asinh, np.arcsinh, takes=ORDERED),
    function(ng.acosh, np.arccosh, values(3, 4, low=1.1, high=5), takes=ORDERED),
    function(ng.atanh, np.arctanh, WITHIN_ONE, takes=ORDERED),
    function(ng.erf, scipy.special.erf, takes=ORDERED),
    function(ng.sigmoid, lambda x: 1 / (1 + np.exp(-x))),
    function(ng.deg2rad, np.deg2rad, takes=ORDERED),
    function(ng.rad2deg, np.rad2deg, takes=ORDERED),
    function(ng.stanh, lambda x: 1.7159 * np.tanh(0.67 * x), takes=ORDERED),
    function(ng.atan2, np.arctan2, X, X, takes=ORDERED),
    function(ng.hypot, np.hypot, X, X, takes=ORDERED),
    function(ng.logaddexp, np.logaddexp, X, X, takes=ORDERED),
]
