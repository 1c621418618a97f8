"""`load`, `report`, `replay` and `diff_runs`: the functions that read saved runs."""
