"""Fourier transforms, with a launch for each factor of the length."""
