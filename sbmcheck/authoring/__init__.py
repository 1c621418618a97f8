"""The types and functions with which a claim is written."""
