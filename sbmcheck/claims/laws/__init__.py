"""Exact laws, which decide a row without sampling: at any n, and in the limit of large n."""
