"""Tensors, places, dtypes and random state: everything below the gradient engine."""
