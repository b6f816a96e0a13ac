"""Ops that combine, order or count elements."""
