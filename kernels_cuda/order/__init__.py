"""Sorts and scans."""
