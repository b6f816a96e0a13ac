"""Ops that reshape, join, split or rearrange tensors."""
