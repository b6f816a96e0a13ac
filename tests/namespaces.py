"""Every public name, found by walking down from the package."""

import inspect

import numbagrad as ng
from tools import generate_stubs


def _names_in(module):
    if hasattr(module, "__all__"):
        return module.__all__
    if not hasattr(module, "__path__"):
        return [
            n for n, x in vars(module).items() if getattr(x, "__module__", 0) == module.__name__
        ]
    # Importing a submodule makes it an attribute, but only those that the package names are public.
    named = {here for _, _, here in generate_stubs.imports(module)}
    return [n for n in dir(module) if n in named or not inspect.ismodule(getattr(module, n))]


def public_names(module=ng, path="ng"):
    """Dotted paths, with what each leads to."""
    for name in _names_in(module):
        if name[0] != "_":
            member = getattr(module, name)
            yield f"{path}.{name}", member
            if inspect.ismodule(member):
                yield from public_names(member, f"{path}.{name}")
