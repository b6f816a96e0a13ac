"""Fourier transforms of tiles, in which each lane of a vector holds one line."""
