"""The digits demo up to the end of its first training step, as a script for each library."""
