"""A formula, combined along axes."""
