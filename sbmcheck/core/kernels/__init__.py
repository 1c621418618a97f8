"""The compiled inner loops of the eigensolver, which `sbmcheck.core.lanczos` calls."""
