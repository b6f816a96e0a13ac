"""A formula at each element."""
