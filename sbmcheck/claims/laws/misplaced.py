"""The exact law of γ after Correction, k-Correction or k-Merging."""

from collections import Counter
from dataclasses import dataclass, field
from math import floor

from sbmcheck import Exact
from sbmcheck.claims.laws.partitions import AssignmentRule, BlockType, PartitionLayout
from sbmcheck.claims.laws.problem import CertificateBuilder, Exponential, Limit
from sbmcheck.stats.bounds import ProbabilityBounds, combine_bounds, sum_weighted
from sbmcheck.stats.events import bound_lower_tail, bound_upper_tail

ARGUMENT = (
    "A violation needs some block to have more than γ of its vertices outside its own set. "
    "Without one, under any relabelling, set {witness} holds all but γ of its own block or of "
    "another. Markov's inequality and {chernoff} bound the chance of each such event."
)
CHERNOFF_NAMES_BY_READ_K = frozendict(
    {
        1: "Chernoff's bound (vertices of Y share no edges to Z)",
        2: "the read-2 Chernoff bound (an edge affects two vertices; Gavinsky et al. 2015)",
    }
)


type BlockErrors = dict[BlockType, ProbabilityBounds]
"""For each block type, the expected fraction of its vertices assigned outside its own set."""


@dataclass(frozen=True)
class MisplacementProblem:
    """The statement that `rule`, applied to an initial partition, achieves γ ≤ `bound`.

    γ is a minimum over relabellings of the sets. The identity labelling gives an upper bound. A
    lower bound comes from one set, the witness, which must match its own block or another.
    """

    layout: PartitionLayout
    rule: AssignmentRule
    bound: Exponential
    builder: CertificateBuilder = field(default_factory=CertificateBuilder)

    def compute_law(self) -> Exact:
        blocks, errors = self.layout.blocks, self._compute_errors()
        assigned_count = sum(block.assigned_count for block in blocks)
        mean = sum_weighted(
            (copies * block.assigned_count / assigned_count, errors[block])
            for block, copies in Counter(blocks).items()
        )
        mean = self.builder.add_result("error_rate", "mean error rate", mean)
        if is_vacuous := self.bound.value >= 1:
            interval, argument = (0.0, 0.0), "γ cannot exceed 1, and the bound is at least 1."
        else:
            witness = self._select_witness(errors)
            interval = self._compute_interval(errors, witness)
            chernoff = CHERNOFF_NAMES_BY_READ_K[self._read_k]
            argument = ARGUMENT.format(witness=witness + 1, chernoff=chernoff)
        return Exact(
            interval=interval,
            certificate=self.builder.build(argument, self.rule.threshold),
            bound=self.bound.value,
            expected=mean.value and min(mean.value, 1.0),
            vacuous=is_vacuous,
        )

    def compute_limit(self) -> Limit:
        errors = self._compute_errors()
        witness = self._select_witness(errors)
        others = [fraction.complement() for _, _, fraction in self._bound_other_blocks(witness)]
        lower = min([errors[self.layout.blocks[witness]], *others])
        upper = max(errors.values(), key=lambda error: error.log_high)
        return Limit("γ", combine_bounds(lower, upper), self.bound.log)

    @property
    def _read_k(self) -> int:
        """The number of assigned vertices that one edge affects."""
        return 1 if self.layout.has_new_vertices else 2

    def _compute_interval(self, errors: BlockErrors, witness: int) -> tuple[float, float]:
        """Return bounds on P(γ > bound)."""
        builder, read_k = self.builder, self._read_k
        sizes = {block: block.assigned_count for block in errors}
        max_errors = {block: floor(self.bound.value * size) for block, size in sizes.items()}
        violated = sum_weighted(
            (copies, bound_upper_tail(sizes[block], errors[block], max_errors[block] + 1, read_k))
            for block, copies in Counter(self.layout.blocks).items()
        )
        own = self.layout.blocks[witness]
        matches_own = bound_lower_tail(sizes[own], errors[own], max_errors[own], read_k)
        if matches_own.high >= 1:
            return builder.add_interval(matches_own, violated)
        description = f"set {witness + 1} holds its own block"
        terms = [(1, builder.add_variable("stays", description, matches_own))]
        for index, (block, copies, fraction) in enumerate(self._bound_other_blocks(witness), 1):
            description = "bounds another block's share in it"
            fraction = builder.add_variable(f"share_{index}", description, fraction)
            min_count = sizes[block] - max_errors[block]
            matches = bound_upper_tail(sizes[block], fraction, min_count, read_k)
            matches = builder.add_variable(f"taken_{index}", "it holds that block", matches)
            terms.append((copies, matches))
        return builder.add_interval(sum_weighted(terms), violated)

    def _select_witness(self, errors: BlockErrors) -> int:
        """Return the index of the block whose error has the largest lower bound."""
        return self.layout.blocks.index(max(errors, key=lambda block: errors[block].log_low))

    def _compute_errors(self) -> BlockErrors:
        blocks = self.layout.blocks
        return {
            block: self._compute_error(block, blocks.index(block) + 1)
            for block in dict.fromkeys(blocks)
        }

    def _compute_error(self, block: BlockType, number: int) -> ProbabilityBounds:
        """Return the expected error of `block`, which the certificate calls block `number`."""
        builder, terms = self.builder, []
        for index, group in enumerate(self.layout.iter_groups(block), start=1):
            vertex = f"a vertex of block {number} {group.location}"
            builder.add_distribution(f"{vertex}: neighbours in set {number}", group.neighbours.own)
            for kind, (count, copies) in enumerate(group.neighbours.competitors, start=1):
                sets = "one other set" if copies == 1 else f"each of {copies} other sets"
                suffix = f" (kind {kind})" if kind > 1 else ""
                builder.add_distribution(f"{vertex}: neighbours in {sets}{suffix}", count)
            rho = self.rule.compute_error(group.neighbours)
            rho = builder.add_result(f"rho_{number}_{index}", f"P({vertex} ends misplaced)", rho)
            terms.append((group.fraction, rho))
        error = sum_weighted(terms)
        return builder.add_result(f"error_{number}", f"mean error of block {number}", error)

    def _bound_other_blocks(self, witness: int) -> list[tuple[BlockType, int, ProbabilityBounds]]:
        """Bound the expected fraction of each other block that is assigned to the witness set.

        Returns triples of a block type, the number of such blocks, and the upper bound.
        """
        layout, variables = self.layout, self.builder.variables_by_formula
        unrelated_count = layout.make_neighbour_count(0, layout.set_sizes[witness])
        block_counts = Counter(
            (block, layout.targets[index] == witness)
            for index, block in enumerate(layout.blocks)
            if index != witness
        )
        fractions = []
        for (block, targets_witness), copies in block_counts.items():
            terms = []
            for group in layout.iter_groups(block):
                count = group.target_neighbours if targets_witness else unrelated_count
                bounds = self.rule.bound_assignment(group.neighbours, count)
                terms.append((group.fraction, variables.get(bounds.formula, bounds)))
            fractions.append((block, copies, sum_weighted(terms)))
        return fractions
