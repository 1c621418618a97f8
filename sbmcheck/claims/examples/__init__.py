"""Constructed examples for `falsify`: the strategies that generate them, and their evaluation."""
