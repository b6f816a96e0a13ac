"""Ops that make new tensors, constant or random."""
