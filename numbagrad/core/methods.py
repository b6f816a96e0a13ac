"""The base class to which ``ops`` and ``autograd`` attach Tensor's methods when imported.

``methods.pyi``, written by ``tools/generate_stubs.py``, shows them to type checkers.
"""


class TensorMethods:
    __slots__ = ()
