"""The command line, which docs/cli.md describes. Nothing here is for import by users."""
