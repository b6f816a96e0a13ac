"""Gathers, scatters and other work on chosen rows."""
