"""Small tools."""

from numbagrad.utils import unique_name

__all__ = ["unique_name"]
