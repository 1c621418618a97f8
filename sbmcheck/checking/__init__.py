"""`check`: evaluating claims over a grid of cells."""
