"""The op table. Each module here lists its rows in ``CASES``; ``tests.ops.case`` describes a row.

A module may also list in ``NOT_OPS`` the public names, such as ``"Tensor.numpy"``, that need none.
"""

import importlib
import pkgutil

_MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.walk_packages(__path__, f"{__name__}.")
]
CASES = [case for module in _MODULES for case in getattr(module, "CASES", ())]
CASES += [case.renamed(alias) for case in CASES for alias in case.aliases]
NOT_OPS = {name for module in _MODULES for name in getattr(module, "NOT_OPS", ())}
