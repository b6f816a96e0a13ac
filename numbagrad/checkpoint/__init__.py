"""Saving and loading, in Paddle's format or as safetensors."""
