"""numbagrad's CPU back end, with a folder for each family of kernels.

A file whose name ends in ``jit`` is Numba code, and is imported only to compile. The others plan
work, or in ``abi`` hold the records that the two share.
"""
