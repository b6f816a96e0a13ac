"""Resampling along axes by tables of taps, and the maxima of uneven windows."""
