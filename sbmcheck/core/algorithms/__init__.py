"""Clustering algorithms, each a function `(adjacency, k, *, rng) -> labels`."""

# Import specs, not functions, so that listing the algorithms imports no numerical library.
BUILT_IN = frozendict(
    {
        "spectral": f"{__name__}.spectral:spectral",
        "spectral-partition": f"{__name__}.spectral_partition:spectral_partition",
        "partition": f"{__name__}.partition:partition",
        "k-partition-printed": f"{__name__}.k_partition:k_partition_printed",
        "k-partition": f"{__name__}.k_partition:k_partition",
        "auto": f"{__name__}.auto:auto",
        "leiden": f"{__name__}.classical:leiden",
        "walktrap": f"{__name__}.classical:walktrap",
        "infomap": f"{__name__}.classical:infomap",
        "spinglass": f"{__name__}.classical:spinglass",
    }
)
TWO_BLOCKS_ONLY = frozenset({"spectral", "spectral-partition", "partition"})
