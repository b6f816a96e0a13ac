"""Triangular factorisations of matrices, and solving with their factors."""
