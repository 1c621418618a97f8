"""The statements of the thesis, each declared with the public `@claim` API.

- Statements: one module or package for each group in catalogue.py.
- Quantities measured on a random graph: two_blocks.py, k_blocks.py and matrices/.
- Exact distributions: laws/.
- Strategies and example builders for `falsify`: examples/.

Throughout, `t` is a `Trial` and `m` is a `Model`. A `@per_trial` function is named after the
quantity that it computes, because `replay` labels the value with that name.

A claim's docstring is its statement in every report, and its parameters are its settings. The
parameters of a search's check function are the keys of an example. All three are public.
"""
