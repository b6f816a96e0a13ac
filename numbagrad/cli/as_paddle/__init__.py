"""`python -m numbagrad run` puts this folder on the path, so it must hold nothing but paddle.py."""
