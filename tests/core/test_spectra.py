"""Norms and subspaces against LAPACK, on degenerate graphs and on random graphs."""

import numpy as np
import pytest
from scipy.linalg import block_diag

from sbmcheck.core import (
    BlockMean,
    BlockModel,
    Graph,
    Model,
    Pattern,
    deletion_norm,
    lanczos,
    layout,
    left_singular_space,
    noise_norm,
    norm_bounds,
    sample,
    subspace_sine,
    top_eigenpairs,
)
from sbmcheck.core.kernels.bitmap import CHUNK_HEIGHT
from sbmcheck.core.kernels.simd import HAS_AVX2
from sbmcheck.core.spectra import NORM_ERROR, SINE_ERROR, VALUE_ERROR, bound_noise_norm
from sbmcheck.errors import InputError

both_precisions = pytest.mark.parametrize("precise", [False, True])


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(params=[False, True], ids=["tiles", "bitmap"])
def use_bitmap(request, monkeypatch):
    if request.param and not HAS_AVX2:
        pytest.skip("bitmaps need AVX2")
    monkeypatch.setattr(layout, "MIN_BITMAP_DENSITY", 0 if request.param else 2)
    monkeypatch.setattr(layout, "MIN_BITMAP_SIDE", CHUNK_HEIGHT)
    return request.param


def sample_dense(model, seed=0):
    return sample(model, np.random.default_rng(seed)).to_csr().toarray()


def build_dense_mean(model):
    blocks = model.blocks
    mean = blocks.probabilities[np.ix_(blocks.labels, blocks.labels)]
    if blocks.weights is not None:
        mean = np.minimum(1, mean * np.outer(blocks.weights, blocks.weights))
    np.fill_diagonal(mean, 0)
    return mean


def make_path(order):
    return np.eye(order, k=1) + np.eye(order, k=-1)


def make_clique(order):
    return 1 - np.eye(order)


def make_star(order):
    matrix = np.zeros((order, order))
    matrix[0, 1:] = matrix[1:, 0] = 1
    return matrix


DEGENERATE_GRAPHS = {
    "one vertex": lambda: np.zeros((1, 1)),
    "edgeless": lambda: np.zeros((40, 40)),
    "one edge": lambda: make_path(2),
    "one edge among many vertices": lambda: block_diag(make_path(2), np.zeros((50, 50))),
    "triangle": lambda: make_clique(3),
    "long path": lambda: make_path(600),
    "cycle": lambda: make_path(90) + np.eye(90, k=89) + np.eye(90, k=-89),
    "star": lambda: make_star(300),
    "complete": lambda: make_clique(200),
    "bipartite": lambda: sample_dense(Model(100, 0, 8)),
    "complete bipartite": lambda: sample_dense(Model(60, 0, 60)),
    "two identical components": lambda: block_diag(*[sample_dense(Model(60, 9, 3))] * 2),
    "five identical components": lambda: block_diag(*[sample_dense(Model(20, 9, 3))] * 5),
    "equal cliques": lambda: block_diag(*[make_clique(12)] * 9),
    "matching": lambda: block_diag(*[make_path(2)] * 30),
    "forest": lambda: sample_dense(Model(150, 0.5, 0.2)),
    "hubs": lambda: sample_dense(Model(200, 6, 2, degree_spread=2)),
    "many blocks": lambda: sample_dense(Model(400, 300, 4, k=32)),
}


def assert_norm(actual, matrix, precise):
    expected = np.linalg.norm(matrix, 2)
    low, high = (1e-10, 1e-10) if precise else (NORM_ERROR, 2e-5)
    assert expected * (1 - low) - 1e-12 <= actual <= expected * (1 + high) + 1e-12


def assert_top_space(vectors, matrix, precise):
    """Assert that `vectors` span all eigenvectors above their last eigenvalue, and none below."""
    values, exact = np.linalg.eigh(matrix)
    last, error = values[-vectors.shape[1]], 1e-8 if precise else SINE_ERROR
    above, below = exact[:, values > last + 1e-9], exact[:, values < last - 1e-9]
    assert np.abs(vectors.T @ vectors - np.eye(vectors.shape[1])).max() < error / 100
    assert np.linalg.norm(below.T @ vectors) < error
    assert np.linalg.norm(above - vectors @ (vectors.T @ above)) < error


@pytest.mark.parametrize(
    ("precise", "use_bitmap"),
    [(False, False), (False, True), (True, False)],
    indirect=["use_bitmap"],
)
@pytest.mark.parametrize("name", DEGENERATE_GRAPHS)
def test_degenerate_graphs_match_lapack(name, precise, use_bitmap, rng):
    matrix = DEGENERATE_GRAPHS[name]()
    graph, order = Graph.from_matrix(matrix), len(matrix)
    exact = np.linalg.eigvalsh(matrix)[::-1]
    for count in {min(count, order) for count in (1, 2, 3, 6, 32)}:
        values, vectors = top_eigenpairs(graph, count, rng=rng, precise=precise)
        assert values == pytest.approx(exact[:count], abs=1e-9 if precise else 1e-3)
        assert_top_space(vectors, matrix, precise)
    for count in {min(count, order) for count in (2, 5)}:
        space = left_singular_space(graph, count, rng=rng, precise=precise)
        assert_top_space(space, matrix @ matrix, precise)
    for rate in (0, 0.05, 1):
        mean = BlockMean([[rate]], np.zeros(order, int))
        norm = noise_norm(graph, mean, rng=rng, precise=precise)
        assert_norm(norm, matrix - rate * make_clique(order), precise)
        low, value, high = bound_noise_norm(graph, mean, None, rng)
        assert low - 1e-12 <= np.linalg.norm(matrix - rate * make_clique(order), 2) <= high + 1e-12
        assert value == pytest.approx(norm, rel=2 * NORM_ERROR)


@pytest.mark.parametrize(
    ("a", "b"), [(1.5, 0.5), (4, 1), (6, 4), (7.2, 2.8), (10, 2), (24, 16), (30, 5), (60, 50)]
)
def test_fast_path_is_accurate_above_and_below_the_detection_threshold(a, b, use_bitmap, rng):
    model = Model(120, a, b)
    for _ in range(25):
        graph = sample(model, rng)
        matrix = graph.to_csr().toarray()
        norm = noise_norm(graph, BlockMean.from_model(model), rng=rng, precise=False)
        assert_norm(norm, matrix - build_dense_mean(model), precise=False)
        assert_top_space(top_eigenpairs(graph, 2, rng=rng, precise=False)[1], matrix, False)


@both_precisions
@pytest.mark.parametrize("spread", [0, 3])
def test_norms_after_deletion_match_lapack(spread, precise, rng):
    model = Model(150, 30, 6, imbalance=2, degree_spread=spread)
    graph, mean, dense = sample(model, rng), BlockMean.from_model(model), build_dense_mean(model)
    kept = graph.degrees <= np.quantile(graph.degrees, 0.98)
    entry_mask, matrix = np.outer(kept, kept), graph.to_csr().toarray()
    options = {"rng": rng, "precise": precise}
    assert_norm(noise_norm(graph, mean, **options), matrix - dense, precise)
    trimmed = graph.apply_mask(kept)
    assert_norm(
        noise_norm(trimmed, mean.apply_mask(kept), **options),
        (matrix - dense) * entry_mask,
        precise,
    )
    assert_norm(noise_norm(trimmed, mean, **options), matrix * entry_mask - dense, precise)
    assert_norm(deletion_norm(mean, kept, **options), dense * ~entry_mask, precise)
    assert_top_space(top_eigenpairs(mean, 2, **options).vectors, dense, precise)


@both_precisions
@pytest.mark.parametrize("spread", [0, 3])
@pytest.mark.parametrize("height", [60, 290])
def test_rectangular_patterns_match_lapack(height, spread, precise, rng):
    model = Model(400, 120, 12, k=4, degree_spread=spread)
    rows, columns = np.split(rng.permutation(400), [height])
    pattern = sample(model, rng).select_submatrix(rows, columns)
    weights = [model.blocks.weights[side] for side in (rows, columns)] if spread else []
    labels = model.labels[rows], model.labels[columns]
    mean = BlockMean(model.blocks.probabilities, *labels, *weights)
    matrix, dense = pattern.to_csr().toarray(), build_dense_mean(model)[np.ix_(rows, columns)]
    masks = rng.random(len(rows)) < 0.9, rng.random(len(columns)) < 0.9
    entry_mask, options = np.outer(*masks), {"rng": rng, "precise": precise}
    norm = noise_norm(pattern.apply_mask(*masks), mean.apply_mask(*masks), **options)
    assert_norm(norm, (matrix - dense) * entry_mask, precise)
    assert_norm(deletion_norm(mean, *masks, **options), dense * ~entry_mask, precise)
    assert_top_space(left_singular_space(pattern, 4, **options), matrix @ matrix.T, precise)


@both_precisions
def test_singular_space_can_exceed_pattern_rank(precise, rng):
    matrix = np.ones((7, 2))
    space = left_singular_space(Pattern.from_matrix(matrix), 4, rng=rng, precise=precise)
    assert_top_space(space, matrix @ matrix.T, precise)


@pytest.mark.parametrize("sign", [1, -1])
def test_scaled_and_negated_matrices_match_lapack(sign, rng):
    matrix, scale = sample_dense(Model(300, 40, 5, k=3)), rng.uniform(0.5, 2, 300)
    scaled = sign * matrix * np.outer(scale, scale)
    options = {"rng": rng, "scale": scale, "sign": sign}
    assert_top_space(top_eigenpairs(Graph.from_matrix(matrix), 4, **options).vectors, scaled, True)
    values, vectors = top_eigenpairs(
        Graph.from_matrix(matrix), 40, precise=False, residual=0.01, **options
    )
    residuals = np.linalg.norm(scaled @ vectors - vectors * values, axis=0)
    assert residuals.max() < 0.02 * np.linalg.norm(scaled, 2)
    assert values[0] == pytest.approx(np.linalg.eigvalsh(scaled)[-1], rel=0.01)


def test_separate_resolves_nearly_equal_eigenvalues(rng):
    model = BlockModel([150, 150], [[0.5, 2e-4], [2e-4, 0.5]])
    for _ in range(10):
        graph = sample(model, rng)
        vectors = top_eigenpairs(graph, 2, rng=rng, precise=False, separate=True).vectors
        exact = np.linalg.eigh(graph.to_csr().toarray())[1]
        assert subspace_sine(vectors[:, 1], exact[:, -2]) < SINE_ERROR


def test_recomputed_basis_gives_the_same_vectors_as_stored_basis(monkeypatch):
    graph = Graph.from_matrix(sample_dense(Model(200, 6, 4)))
    stored = top_eigenpairs(graph, 2, rng=np.random.default_rng(0)).vectors
    monkeypatch.setattr(lanczos, "MAX_BASIS_BYTES", 0)
    recomputed = top_eigenpairs(graph, 2, rng=np.random.default_rng(0)).vectors
    assert recomputed == pytest.approx(stored, abs=1e-12)


@pytest.mark.parametrize(
    ("min_entries", "max_step", "bits"), [(0, 1000, 5), (1000, 1000, 5), (1000, 0, 2)]
)
def test_tiles_and_plain_or_sorted_pairs_match_lapack(
    min_entries, max_step, bits, monkeypatch, rng
):
    monkeypatch.setattr(layout, "TILE_BITS", (bits - 1, bits))
    monkeypatch.setattr(layout, "MAX_LOCAL_STEP", max_step)
    monkeypatch.setattr(layout, "MIN_WIDE_TILE_ROW_ENTRIES", min_entries)
    matrix = sample_dense(Model(151, 30, 5, degree_spread=1))
    assert_top_space(top_eigenpairs(Graph.from_matrix(matrix), 2, rng=rng).vectors, matrix, True)
    space = left_singular_space(Pattern.from_matrix(matrix[:100]), 2, rng=rng)
    assert_top_space(space, matrix[:100] @ matrix[:100].T, True)


@pytest.mark.parametrize("height", [32, 33, 47, 48, 63, 64, 65, 131])
@pytest.mark.parametrize("width", [32, 33, 39, 40, 97, 1536, 1537])
def test_both_layouts_are_accurate_near_multiples_of_their_sizes(height, width, use_bitmap, rng):
    matrix = (rng.random((height, width)) < 0.4).astype(float)
    pattern, mean = Pattern.from_matrix(matrix), BlockMean([[0.4]], [0] * height, [0] * width)
    assert layout.is_dense(pattern) == use_bitmap
    assert_norm(noise_norm(pattern, mean, rng=rng, precise=False), matrix - 0.4, False)
    space = left_singular_space(pattern, 2, rng=rng, precise=False)
    assert_top_space(space, matrix @ matrix.T, False)


@both_precisions
@pytest.mark.parametrize("rate", [1e-12, 1e-30, 1e-60])
def test_norm_of_a_tiny_mean_does_not_underflow(rate, precise, rng):
    model = Model(50, 50 * rate, 10 * rate)
    norm = noise_norm(sample(model, rng), BlockMean.from_model(model), rng=rng, precise=precise)
    assert_norm(norm / rate, build_dense_mean(model) / rate, precise)


@pytest.mark.parametrize("top_component", [1e-4, 1e-6, 1e-8])
def test_precise_norm_is_accurate_from_a_nearly_orthogonal_start(top_component):
    model = Model(50, 30, 5)
    graph = sample(model, np.random.default_rng(0))
    noise = graph.to_csr().toarray() - build_dense_mean(model)
    values, vectors = np.linalg.eigh(noise)
    first, *others = vectors.T[np.argsort(-np.abs(values))]

    class AdversarialGenerator:
        def random(self, dtype, out):
            out[:] = 0.5 + sum(others) + top_component * first

    assert_norm(
        noise_norm(graph, BlockMean.from_model(model), rng=AdversarialGenerator()),
        noise,
        precise=True,
    )


@pytest.mark.parametrize(("max_small_order", "max_radius"), [(1000, 0.005), (0, 0.03)])
@pytest.mark.parametrize("model", [Model(100, 4, 1), Model(100, 40, 10, degree_spread=1)], ids=str)
def test_default_bounds_contain_the_norm_and_seldom_miss_it_by_1e_3(
    model, max_small_order, max_radius, monkeypatch, rng
):
    monkeypatch.setattr(norm_bounds, "MAX_SMALL_ORDER", max_small_order)
    errors = []
    for _ in range(100):
        graph = sample(model, rng)
        norm = abs(np.linalg.eigvalsh(graph.to_csr().toarray() - build_dense_mean(model))).max()
        low, value, high = bound_noise_norm(graph, BlockMean.from_model(model), None, rng)
        assert low <= min(norm, value) <= max(norm, value) <= high <= (1 + max_radius) * value
        errors.append(abs(value / norm - 1))
    assert np.mean(np.greater(errors, NORM_ERROR)) <= 0.03


@pytest.mark.parametrize("tolerance", [1e-3, 0.02, 0.5])
@pytest.mark.parametrize("width", [None, 70])
def test_bounds_contain_the_norm_at_any_tolerance(tolerance, width, rng):
    for _ in range(40):
        matrix = sample_dense(Model(60, 8, 2), rng)[:, :width]
        pattern = (Pattern if width else Graph).from_matrix(matrix)
        mean = BlockMean([[0.08]], [0] * 120, width and [0] * width)
        low, value, high = bound_noise_norm(pattern, mean, tolerance, rng)
        assert low <= np.linalg.norm(matrix - mean.toarray(), 2) <= high
        assert low <= value <= high <= (1 + tolerance + 1e-12) * value


def test_rounding_in_the_row_of_a_huge_hub_stays_within_the_bounds(rng):
    leaves = np.arange(1, 300_001)
    star = Graph(np.column_stack([0 * leaves, leaves]), len(leaves) + 1)
    expected, mean = len(leaves) ** 0.5, BlockMean([[0]], np.zeros(star.vertices, int))
    low, _, high = bound_noise_norm(star, mean, None, rng)
    assert low * (1 - 1e-9) <= expected <= high * (1 + 1e-9)
    (value,), _ = top_eigenpairs(star, 1, rng=rng, precise=False)
    assert value == pytest.approx(expected, rel=VALUE_ERROR)


@pytest.mark.parametrize("dimension", [2, 3])
def test_sine_is_the_norm_of_the_projections_difference(dimension, rng):
    first, second = np.linalg.qr(rng.normal(size=(2, 9, dimension))).Q
    expected = np.linalg.norm(first @ first.T - second @ second.T, 2)
    assert subspace_sine(first, second) == pytest.approx(expected)
    assert subspace_sine(np.array([1.0, 0]), np.array([1, 1e-12])) == pytest.approx(
        1e-12, rel=1e-6, abs=0
    )


def test_mismatched_arguments_are_rejected(rng):
    graph = Graph.from_matrix(make_path(4))
    with pytest.raises(InputError, match="count = 5"):
        top_eigenpairs(graph, 5, rng=rng)
    with pytest.raises(InputError, match="shape"):
        noise_norm(graph, BlockMean([[0.5]], np.zeros(3, int)), rng=rng)
    with pytest.raises(InputError, match="block 1"):
        noise_norm(graph, BlockMean([[0.5]], np.ones(4, int)), rng=rng)
