"""Chapter 4: k sparse blocks.

Step 1 of the proof is in singular_space.py, purity.py and spectral_partition.py, Step 2 in
correction.py and Step 3 in merging.py. The main theorem is in recovery.py. The equations that
involve no randomness are in closed_forms.py.
"""
