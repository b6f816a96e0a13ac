"""Small tools."""

from numbagrad.utils import unique_name
from numbagrad.utils.nests import flatten, map_structure

__all__ = ["flatten", "map_structure", "unique_name"]
