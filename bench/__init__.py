"""Times the same work on numbagrad, PyTorch and Paddle. See ``python -m bench --help``."""
