"""Casts, copies, and exchange with Python and other libraries."""
