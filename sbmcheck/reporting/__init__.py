"""Render results for the terminal, as HTML, and in export formats."""
