"""A row of the op table."""

import copy
import dataclasses
import itertools

from tests.ops.dtypes import ALL, same
from tests.ops.inputs import DTYPE, substitute, values


@dataclasses.dataclass(frozen=True)
class Call:
    args: tuple
    kwargs: dict
    error: type | None = None
    says: str = ""

    @property
    def leaves(self):
        found = []
        substitute((self.args, self.kwargs), found.append)
        return found

    @property
    def inputs(self):
        return [leaf for leaf in self.leaves if leaf is not DTYPE]

    def filled(self, inputs, dtype=DTYPE):
        """The arguments and keywords, with these in place of the Inputs."""
        remaining = iter(inputs)
        return substitute(
            (self.args, self.kwargs), lambda leaf: dtype if leaf is DTYPE else next(remaining)
        )

    def resized(self, shapes):
        inputs = [x.resized(shape) for x, shape in zip(self.inputs, shapes, strict=False)]
        return Call(*self.filled(inputs))


def call(*args, **kwargs):
    """One more call. It has the row's keywords too, and its arguments unless it gives any."""
    return Call(args, kwargs)


def bad(error, *args, says="", **kwargs):
    """Like ``call``, but it must raise ``error``, naming the op and matching ``says``."""
    return Call(args, kwargs, error, says)


class Case:
    """``op(*args, **kwargs)`` must agree with ``reference``, given the same with arrays.

    The reference gets floats as float64 or complex128, and integers as int64 (or as float64 where
    the result is a float). It returns an array, a list or tuple of them, or an ``Expectation``.

    takes:       the dtypes that the op accepts; any other must raise TypeError
    gives:       the result's dtype, as a name or a rule; for several outputs, maybe a list of them
    vary:        lists of values for keywords; every combination is called
    also:        further calls, made with ``call``
    rejects:     calls that must fail, made with ``bad``
    elementwise: the inputs broadcast together
    operator:    the name of Python's operator for it, such as "add" for ``__add__``
    aliases:     the same op under other names
    in_place:    it changes its first argument; by default, if its name ends in one underscore
    gradient:    False if the result must not track gradients
    template:    it stands for a kernel template, so even a default run has its other dtypes and
                 the GPU; each costs seconds of compilation
    slack:       multiplies the tolerances
    skip:        reasons to leave out checks, by their names in ``test_table`` less ``test_``
    name:        what errors call the op, if that is not its ``__name__``
    label:       tells rows of one op apart

    A Tensor method of the op's name, and its in-place form, are checked with it. So are 0-d and
    empty inputs, by shrinking the first call, unless another call already has such an input.
    """

    def __init__(
        self,
        op,
        reference,
        *args,
        kwargs=None,
        takes=ALL,
        gives=same,
        vary=None,
        also=(),
        rejects=(),
        elementwise=False,
        operator=None,
        aliases=(),
        in_place=None,
        gradient=True,
        template=False,
        slack=1,
        skip=None,
        name=None,
        label=None,
    ):
        self.op, self.reference, self.takes, self._gives = op, reference, takes, gives
        self.elementwise, self.operator, self.gradient = elementwise, operator, gradient
        self.template, self.slack, self.skip = template, slack, skip or {}
        self.aliases = aliases
        self.name = name or op.__name__
        self.id = f"{self.name}.{label}" if label else self.name
        self.in_place = self.name.endswith("_") if in_place is None else in_place

        def completed(given):
            keywords = {**(kwargs or {}), **given.kwargs}
            return dataclasses.replace(given, args=given.args or args, kwargs=keywords)

        combinations = itertools.product(*(vary or {}).values())
        varied = [call(**dict(zip(vary or {}, each, strict=True))) for each in combinations]
        self.calls = [completed(each) for each in [*varied, *also]]
        self.rejects = [completed(each) for each in rejects]

    def renamed(self, alias):
        renamed = copy.copy(self)
        renamed.op, renamed.name, renamed.id = alias, alias.__name__, alias.__name__
        renamed.aliases, renamed.operator, renamed.template = (), None, False
        return renamed

    def gives(self, dtype, output=0):
        rule = self._gives[output] if isinstance(self._gives, list | tuple) else self._gives
        return rule if isinstance(rule, str) else rule(dtype)

    @property
    def usual_dtype(self):
        """For the checks that need only one."""
        preferred = ("float32", "complex64", "int64", *self.takes)
        return next(dtype for dtype in preferred if dtype in self.takes)


def each(op, reference, *args, **options):
    """The row of an elementwise op; by default of one tensor."""
    return Case(op, reference, *(args or [values(3, 4)]), elementwise=True, **options)
