"""The loader and its workers. Paddle programs import ``collate`` by this path."""
