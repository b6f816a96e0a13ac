"""The top-level names of automatic mixed precision are settings; ``tests/amp`` tests them."""

NOT_OPS = [
    "autocast",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "is_autocast_enabled",
]
