"""`compare` and `baseline`: testing whether a change made an algorithm less accurate."""
