"""The version of this package."""

full_version = "0.1.0"
