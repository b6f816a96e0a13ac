"""The classes that an op declares for autocast and for anomaly mode."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Literal, NamedTuple


class Precision(NamedTuple):
    """The dtype that ``auto_cast`` gives an op's operands, unless a custom list names the op."""

    kind: Literal["half", "float32", "float32 in O2", "widest", "as given", "by parts"]
    leading: int | None = None
    after: bool = False
    condition: Callable[..., bool] | None = None

    def of_first(self, count: int) -> Precision:
        """Cast only so many arguments: not a norm's statistics, or a mask that would overflow."""
        return self._replace(leading=count)

    def of_result(self) -> Precision:
        """Cast the result instead, for an op that only picks from a large operand."""
        return self._replace(after=True)

    def only_if(self, condition: Callable[..., bool]) -> Precision:
        """A call whose arguments fail this test is treated as ``WIDEST``."""
        return self._replace(condition=condition)


HALF = Precision("half")  # Paddle's white list
FLOAT32 = Precision("float32")  # its black list at level O1
ALWAYS_FLOAT32 = Precision("float32 in O2")  # and at O2 as well
WIDEST = Precision("widest")
AS_GIVEN = Precision("as given")  # it converts, makes, tests or writes, so a cast would change it
BY_PARTS = Precision("by parts")  # it calls a function of the user's, whose ops are cast as usual


class Anomaly(enum.Enum):
    """When anomaly mode lets an op's result hold nan or inf."""

    COMPUTES = enum.auto()  # an infinity, if an operand held one
    MOVES = enum.auto()  # whatever an operand held, such as a nan for missing data
    CREATES = enum.auto()  # always, since it makes what was asked for


COMPUTES, MOVES, CREATES = Anomaly
