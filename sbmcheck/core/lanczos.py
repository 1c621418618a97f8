"""A Lanczos solver for the top eigenpairs of a pattern minus its mean."""

import math
import threading
from typing import NamedTuple

import numpy as np

from sbmcheck.core.arrays import Floats, Integers
from sbmcheck.core.compilation import call_specialised
from sbmcheck.core.implicit_matrix import MAX_STEP_COUNT, ImplicitMatrix, Precision
from sbmcheck.core.kernels.recurrence import (
    extend_orthogonal_basis,
    find_top_pair,
    orthonormalise_vector,
)

# A residual below this fraction of the spectral radius is rounding error.
RESIDUAL_FLOORS = frozendict({np.float32: 1.2e-7, np.float64: 1e-14})
# At most this fraction of the rounding error in locked pairs propagates to a later run.
DEFLATION_ERROR_FRACTION = 1 / 16
# Storage limits of a single-pair run. Vectors beyond them are computed twice.
MAX_BASIS_VECTORS, MAX_BASIS_BYTES = 256, 2**29
# A multi-pair run stores two vectors per pair, plus this many.
EXTRA_BASIS_VECTORS = 30


class _Workspace(threading.local):
    """A reusable buffer. Page faults in a new basis would take 20% of a sparse trial's time."""

    memory: Integers = np.empty(0, np.uint8)

    def get_buffer(self, byte_count: int) -> Integers:
        if len(self.memory) < byte_count:
            self.memory = np.empty(byte_count, np.uint8)
        return self.memory[:byte_count]


_workspace = _Workspace()


class RitzPair(NamedTuple):
    """An approximate eigenpair, and the norm of its residual."""

    value: float
    vector: Floats
    residual: float


class EigenpairSolver:
    """A solver for the largest eigenpairs of a symmetric matrix, in one precision.

    A pair has converged when its residual is at most `sine_tolerance` times its spectral gap, at
    most `residual_tolerance` times the spectral radius, or at the level of rounding error.
    """

    def __init__(
        self,
        matrix: ImplicitMatrix,
        dtype: Precision,
        sine_tolerance: float,
        residual_tolerance: float,
        rng: np.random.Generator,
    ) -> None:
        self.operator, self.order = matrix.build_operator(dtype), matrix.pattern.shape[0]
        self.scratch, self.history = matrix.allocate_scratch(dtype, 1), matrix.allocate_history()
        self.dtype, self.rng = dtype, rng
        self.sine_tolerance, self.residual_tolerance = sine_tolerance, residual_tolerance
        self.floor = RESIDUAL_FLOORS[dtype]

    def find_largest(self, count: int) -> tuple[list[RitzPair], float]:
        """Return the top `count` pairs in descending order, and an estimate of the next value.

        A Lanczos run finds only one copy of a repeated eigenvalue. The last pair therefore comes
        from a new start vector, orthogonal to the other pairs, and this repeats until no larger
        eigenvalue appears.
        """
        found: list[RitzPair] = []
        while True:
            locked = np.array([pair.vector for pair in found], self.dtype).reshape(-1, self.order)
            radius = max((abs(pair.value) for pair in found), default=0.0)
            absolute_tolerance = radius * max(
                self.residual_tolerance, DEFLATION_ERROR_FRACTION * self.floor
            )
            missing_count = count - 1 - len(found)
            new_pairs, next_value = (
                self._find_several_pairs(missing_count, locked)
                if missing_count > 1
                else self._find_one_pair(locked, absolute_tolerance)
            )
            ranked = sorted(found + new_pairs, key=lambda pair: -pair.value)
            found, tie_tolerance = ranked[:count], max(absolute_tolerance, new_pairs[0].residual)
            if len(found) == count and (
                count == self.order or found[-1].value >= new_pairs[0].value - tie_tolerance
            ):
                return found, max([next_value, *(pair.value for pair in ranked[count:])])

    def _draw_start_vector(self, vector: Floats) -> None:
        # A positive vector is already close to the top eigenvector of a graph.
        self.rng.random(dtype=self.dtype, out=vector)

    def _find_one_pair(
        self, locked: Floats, absolute_tolerance: float
    ) -> tuple[list[RitzPair], float]:
        """Find the top pair orthogonal to `locked`, by the three-term recurrence."""
        vector_bytes = self.order * self.scratch.itemsize
        row_count = max(8, min(MAX_BASIS_VECTORS, MAX_BASIS_BYTES // vector_bytes))
        buffer = _workspace.get_buffer(row_count * vector_bytes)
        basis = buffer.view(self.dtype).reshape(row_count, self.order)
        self._draw_start_vector(basis[0])
        vector = np.zeros(self.order, self.dtype)
        limits = self.sine_tolerance, self.floor, absolute_tolerance
        arguments = self.operator, basis, locked, self.scratch, self.history, *limits, vector
        value, next_value, residual = call_specialised(find_top_pair, self.dtype, *arguments)
        return [RitzPair(value, vector, residual)], next_value

    def _find_several_pairs(self, count: int, locked: Floats) -> tuple[list[RitzPair], float]:
        """Find up to `count` pairs by fully reorthogonalised thick restarts (Wu and Simon)."""
        dimension = self.order - len(locked)
        basis_size = min(dimension, 2 * count + EXTRA_BASIS_VECTORS)
        all_vectors = np.empty((len(locked) + basis_size + 1, self.order), self.dtype)
        all_vectors[: len(locked)] = locked
        basis, projected = all_vectors[len(locked) :], np.zeros((basis_size + 1, basis_size + 1))
        self._draw_start_vector(basis[0])
        orthonormalise_vector(basis[0], locked)
        # Checks cost several steps, more for a larger basis. Each pair needs at least two steps.
        j, beta, radius, next_check = 0, 0.0, 0.0, 2 * count + 6
        for _ in range(MAX_STEP_COUNT):
            arguments = self.operator, all_vectors, len(locked), projected
            steps = j, min(basis_size, next_check)
            j, beta, radius = call_specialised(
                extend_orthogonal_basis,
                self.dtype,
                *arguments,
                steps,
                beta,
                radius,
                self.floor,
                self.scratch,
            )
            is_exhausted = j == dimension or beta <= self.floor * radius
            next_check = j + 2 + j // 8
            values, rotation = np.linalg.eigh(projected[:j, :j])
            values, rotation = values[::-1], rotation[:, ::-1].T
            residuals = np.maximum(beta * np.abs(rotation[:count, -1]), self.floor * radius)
            gaps = values[:count] - values[min(j - 1, count + 1)]
            targets = np.maximum(
                self.sine_tolerance * gaps, max(self.floor, self.residual_tolerance) * radius
            )
            if is_exhausted or (residuals <= targets).all():
                ritz_vectors = rotation[:count].astype(self.dtype) @ basis[:j]
                pairs = map(
                    RitzPair, values[:count].tolist(), ritz_vectors, residuals.tolist(), strict=True
                )
                return list(pairs), -math.inf
            if j == basis_size:
                j = (count + basis_size) // 2
                basis[:j], basis[j] = (
                    rotation[:j].astype(self.dtype) @ basis[:basis_size],
                    basis[basis_size],
                )
                projected[:] = 0
                projected[:j, :j], projected[j, :j] = np.diag(values[:j]), beta * rotation[:j, -1]
                beta, next_check = 0.0, j + 2 + j // 8
        raise ArithmeticError(f"the Lanczos iteration did not converge in {MAX_STEP_COUNT} steps")
