"""This process's place among those that train together."""


def get_rank() -> int:
    """This process's number, which is 0: it trains alone."""
    return 0


def get_world_size() -> int:
    """How many processes train together, which is 1."""
    return 1
