"""`frontier`: locating where a claim's verdict changes along one axis."""
