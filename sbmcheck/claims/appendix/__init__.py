"""The appendix: the standard inequalities that the proofs use.

The source of geometry.py is the certificate snippet of the claims in nets.py, so any edit to it
changes their output.
"""
