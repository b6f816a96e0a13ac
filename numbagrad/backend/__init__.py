"""What a back end must provide, and the tools that all back ends share.

Nothing here knows about tensors or grad nodes. This package is internal for now.
"""
