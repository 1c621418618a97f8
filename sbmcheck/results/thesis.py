"""The citation of the built-in claims. It has a module of its own, since `--help` reads it."""

THESIS = (
    "V. Todesco, “Stochastic Block Model with k communities: a spectral algorithm with optimal "
    "recovery” (thesis, Padova, 2021)"
)
