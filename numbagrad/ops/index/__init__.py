"""Ops that read and write chosen elements."""
