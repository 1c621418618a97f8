"""Export a run to other programs' formats. formats.py lists them."""
