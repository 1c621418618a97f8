"""Source code of the functions that certificate formulas call. It needs only NumPy and SciPy.

It shares no code with the rest of the package, so running it is an independent check.
"""

from collections.abc import Iterable

# Each import, keyed by the text that requires it.
IMPORTS = frozendict(
    {
        "np.": "import numpy as np",
        "binom.": "from scipy.stats import binom",
        "norm.": "from scipy.stats import norm",
        "roots_sh_legendre(": "from scipy.special import roots_sh_legendre",
    }
)

# Callers precede their callees, so that `build_script` resolves all dependencies in one pass.
FUNCTIONS = frozendict(
    {
        "passed_over": '''
def passed_over(threshold, own, *rivals):
    """P(not picked), if the pick is at random among the counts that reach the threshold."""
    split = lambda m: np.array([m[:threshold].sum(), m[threshold:].sum()])
    passes = [(split(m), copies) for m, copies in rivals]
    return split(own)[0] + outscored(split(own) * [0, 1], *passes)''',
        "outscored": '''
def outscored(own, *rivals):
    """P(not picked), if the pick is at random among the highest counts."""
    draws, weights = roots_sh_legendre(sum(copies for _, copies in rivals))
    log_won = 0
    for m, copies in rivals:
        beaten = (m[::-1].cumsum()[::-1] - m)[:, None] + np.outer(m, draws)
        log_won += copies * np.log1p(-beaten.clip(max=1 - 1e-16))
    return own @ -np.expm1(log_won) @ weights''',
        "masses": '''
def masses(length, *terms):
    """P(X = 0), P(X = 1), ... for X a sum of independent Bin(n, p)."""
    total = np.ones(1)
    for n, p in terms or [(0, 0)]:
        total = np.convolve(total, binom.pmf(np.arange(length), float(n), p))[:length]
    return total''',
        "chernoff": '''
def chernoff(threshold, tilt, *terms):
    """Bounds on log P(X >= threshold), for X a sum of independent sign * Bin(n, p)."""
    n, p, sign = np.array(terms, float).T
    weight = p * np.exp(sign * tilt)
    sigma = np.sqrt(n @ (weight * (1 - p) / (1 - p + weight) ** 2))
    high = n @ np.log1p(p * np.expm1(sign * tilt)) - tilt * threshold
    return np.array([high + np.log(3 / (16 * sigma + 4)), high])''',
        "berry_esseen": '''
def berry_esseen(threshold, *terms):
    """Bounds on P(X >= threshold), for X a sum of independent sign * Bin(n, p)."""
    n, p, sign = np.array(terms, float).T
    sigma = np.sqrt(n @ (p * (1 - p)))
    normal = norm.sf(threshold - 0.5, n @ (sign * p), sigma)
    return np.clip([normal - 0.56 / sigma, normal + 0.56 / sigma], 0, 1)''',
        "too_many": '''
def too_many(size, share, count, reads):
    """Bounds P(at least `count` of `size` events occur), by Markov and read-k Chernoff."""
    mean = size * max(share, 1e-280)
    return min(mean / count, read_k(size, mean, count, reads)) if count > mean else 1''',
        "too_few": '''
def too_few(size, share, count, reads):
    """Bounds P(at most `count` of `size` events occur), by Markov and read-k Chernoff."""
    mean = size * min(share, 1 - 1e-9)
    markov = (size - mean) / max(size - count, 1)
    return min(markov, read_k(size, mean, count, reads)) if count < mean else 1''',
        "read_k": '''
def read_k(size, mean, count, reads):
    """Chernoff's bound, if each independent variable affects at most `reads` events."""
    occurred = count and count * np.log(count / mean)
    missed = size - count and (size - count) * np.log1p((mean - count) / (size - mean))
    return np.exp(-(occurred + missed) / reads)''',
    }
)


def build_script(lines: Iterable[str]) -> str:
    """Return a standalone script: `lines`, preceded by the imports and functions that they use."""
    text = "\n".join(lines)
    for name, source in FUNCTIONS.items():
        if f"{name}(" in text:
            text = f"{source.lstrip()}\n\n{text}"
    imports = "\n".join(line for usage, line in IMPORTS.items() if usage in text)
    return f"{imports}\n\n{text}\n"
