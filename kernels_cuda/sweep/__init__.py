"""Formulas that also reduce over groups, as softmax and the norms do."""
