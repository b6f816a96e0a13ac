"""The high-level API: a ready training loop, and reports on a network."""

from numbagrad.hapi.counting import flops
from numbagrad.hapi.model import Model
from numbagrad.hapi.model_summary import summary

__all__ = ["Model", "flops", "summary"]
