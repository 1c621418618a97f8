"""Chapter 3: two sparse blocks.

Section 3.1 writes A = Ā₀ + Δ + E and analyses Algorithm 2 in four steps: deletion.py, noise.py,
eigenspace.py and recovery.py. Section 3.2, on Algorithm 3, is in correction.py.
"""
