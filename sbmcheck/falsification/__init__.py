"""`falsify`: searching for counterexamples to a claim with Hypothesis."""
