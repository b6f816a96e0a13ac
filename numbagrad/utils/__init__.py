"""Small tools."""

from numbagrad.utils import dlpack, unique_name
from numbagrad.utils.nests import flatten, map_structure

__all__ = ["dlpack", "flatten", "map_structure", "unique_name"]
