"""`estimate_tail`: violation probabilities that are too small for plain sampling."""
