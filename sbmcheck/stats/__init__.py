"""Confidence intervals, sequential tests and rigorous tail probabilities."""
