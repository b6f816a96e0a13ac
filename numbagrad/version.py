"""The version of this package."""

full_version = "0.1.0"
major, minor, patch = full_version.split(".")


def show() -> None:
    """Print the version."""
    print(f"full_version: {full_version}")
