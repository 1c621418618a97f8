"""Maximizing a claim's tightness with Hypothesis, and shrinking any violation."""

import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pkgutil import resolve_name
from unittest.mock import patch

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir, storage_directory
from hypothesis.errors import Flaky, UnsatisfiedAssumption

from sbmcheck.authoring.bounds import Bound, ConditionNotMet, at_least, at_most, equal_to, suppose
from sbmcheck.authoring.cell import Cell
from sbmcheck.authoring.claim import Claim
from sbmcheck.authoring.exact import Exact
from sbmcheck.authoring.precision import RELATIVE_TOLERANCE
from sbmcheck.authoring.search import Example, Search, normalize_example
from sbmcheck.authoring.settings import Settings
from sbmcheck.authoring.trial import Trial
from sbmcheck.errors import InputError

# Hypothesis draws the first half of a round at random, and then hill-climbs from the best example.
# Many short rounds reach more local maxima than one long round does.
EXAMPLES_PER_ROUND = 400
# The score of an example that misses a condition. It steers the search to those that meet them.
MIN_SCORE = -1e300

# Limits of the default search: a graph is small enough to read, and takes about a millisecond.
MAX_N = 24
MAX_K = 4
MAX_TRIAL_INDEX = 999
# a and b are multiples of 1/4, which floats represent exactly.
RATE_DENOMINATOR = 4

BOUND_BY_RELATION = frozendict({"≤": at_most, "≥": at_least, "=": equal_to})
HYPOTHESIS_PROVIDERS_MODULE = "hypothesis.internal.conjecture.providers"


class _ViolationFound(Exception):
    """Makes Hypothesis shrink the current example."""


@dataclass
class CounterexampleSearch:
    """The state of a search: counts of the evaluated examples, and the best example."""

    definition: Search
    settings: Settings
    example_count: int = 0
    unmet_counts: Counter[str] = field(default_factory=Counter)
    """For each condition, the number of examples that missed it."""
    best: tuple[Example, Bound] | None = None
    """The smallest violation, or else the example closest to one."""

    @property
    def has_violation(self) -> bool:
        return self.best is not None and bool(self.best[1].violated)

    def run(self, seed: int, max_example_count: int) -> None:
        """Evaluate up to about `max_example_count` examples, stopping at a shrunk violation."""
        seed_generator = random.Random(str(seed))
        with isolate_hypothesis():
            while not self.has_violation and self.example_count < max_example_count:
                previous_count = self.example_count
                round_size = min(EXAMPLES_PER_ROUND, max_example_count - previous_count)
                self._run_round(seed_generator.getrandbits(64), round_size)
                if self.example_count - previous_count < round_size / 2:
                    break  # The strategy is exhausted.

    def evaluate_example(self, example: Example) -> Bound | None:
        """Evaluate `example` and update the state. Return None if it misses a condition."""
        is_shrinking = self.has_violation
        if not is_shrinking:
            self.example_count += 1
        try:
            outcome = self.definition.evaluate_example(example, self.settings)
        except (ConditionNotMet, UnsatisfiedAssumption) as condition:
            if not is_shrinking:
                self.unmet_counts[str(condition)] += 1
            return None
        except InputError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"Search.check failed at example = {example}: {cause}") from error
        if outcome.violated or self._is_closest(outcome):
            self.best = normalize_example(example), outcome
        return outcome

    def _run_round(self, seed: int, round_size: int) -> None:
        def test_example(example: Example) -> None:
            outcome = self.evaluate_example(example)
            if outcome is not None and outcome.violated:
                raise _ViolationFound
            hypothesis.target(MIN_SCORE if outcome is None else _compute_score(outcome))

        try:
            test = hypothesis.given(self.definition.build_strategy(self.settings))(test_example)
            hypothesis.seed(seed)(_build_hypothesis_settings(round_size)(test))()
        except _ViolationFound:
            pass  # Hypothesis evaluates the shrunk example last, so it is now `best`.
        except Flaky:
            raise InputError(
                "the Search is nondeterministic: one example gave two different results. "
                "Seed any random generator it uses."
            ) from None
        except InputError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            raise InputError(f"Search.over cannot generate examples: {cause}") from error

    def _is_closest(self, outcome: Bound) -> bool:
        if self.best is None:
            return True
        # A vacuous bound ranks last: it may be tight, but it cannot be violated.
        rank, best_rank = (
            (not bound.vacuous, _compute_score(bound)) for bound in (outcome, self.best[1])
        )
        return not self.has_violation and rank > best_rank


def _compute_score(outcome: Bound) -> float:
    """Return the tightness, or 0 where both sides are zero up to rounding error.

    0 ≤ 0 has tightness 1 without being near a violation, so it would trap the search.
    """
    excess = outcome.tightness - 1
    is_zero = 0 in (outcome.statistic, outcome.bound) and abs(excess) <= RELATIVE_TOLERANCE
    if not outcome.violated and (is_zero or excess > 2 * RELATIVE_TOLERANCE):
        return 0.0
    return max(outcome.tightness, MIN_SCORE)


def _build_hypothesis_settings(max_examples: int) -> hypothesis.settings:
    # The parent is the default profile, since a user or a CI environment may load another.
    return hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=max_examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate, Phase.target, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )


@contextmanager
def isolate_hypothesis() -> Iterator[None]:
    """Make Hypothesis depend only on its seed, and keep it from creating `.hypothesis`.

    Hypothesis sometimes draws a literal from the source of an imported local module, so one seed
    would give different searches in a script, a notebook and the CLI. No setting disables that,
    so private names are patched. With a release that lacks them, searches may be less
    reproducible, but each counterexample is still confirmed.
    """
    with tempfile.TemporaryDirectory() as home_directory, ExitStack() as cleanup:
        cleanup.callback(set_hypothesis_home_dir, storage_directory(intent_to_write=False).path)
        set_hypothesis_home_dir(home_directory)
        with suppress(ImportError, AttributeError):
            constants_class = resolve_name("hypothesis.internal.constants_ast.Constants")
            replacements = {"_get_local_constants": constants_class, "CONSTANTS_CACHE": {}}
            cleanup.enter_context(patch.multiple(HYPOTHESIS_PROVIDERS_MODULE, **replacements))
        yield


def get_search(claim: Claim, settings: Settings) -> Search:
    """Return the claim's own search, or else the default search over graphs of small cells.

    Raises:
        InputError: The claim declares no search, and no single graph or cell can refute it.
    """
    if claim.search:
        return claim.restrict_search(settings)
    if not claim.deterministic:
        raise InputError(
            f"{claim.id} declares no search and is not deterministic, so a single violating graph "
            "would not refute it. Use `sbmcheck check` to estimate how often it fails."
        )
    if claim.exact and not claim.cell:
        raise InputError(f"{claim.id} has nothing to search over. `sbmcheck check` decides it.")

    def check_example(trial: int = 0, **coordinates: float) -> Bound:
        cell = Cell.from_json(coordinates | {"axes": {}}) if claim.cell else None
        return _evaluate_claim(claim, Trial(cell, trial, sampler=claim.model), settings)

    return Search(_draw_default_example(claim), check_example)


@st.composite
def _draw_default_example(draw: st.DrawFn, claim: Claim) -> Example:
    example: Example = {}
    if claim.cell:
        k = draw(st.integers(2, MAX_K))
        n = draw(st.integers(1 if k == 2 else k, MAX_N))
        a, b = (draw(st.integers(0, RATE_DENOMINATOR * n)) / RATE_DENOMINATOR for _ in "ab")
        example = {"n": n, "a": a, "b": b, "k": k}
    return example if claim.exact else example | {"trial": draw(st.integers(0, MAX_TRIAL_INDEX))}


def _evaluate_claim(claim: Claim, trial: Trial, settings: Settings) -> Bound:
    """Evaluate `claim` on `trial`, converting an exact result to a Bound."""
    if claim.cell:
        premise = claim.find_unmet_premise(trial.model, settings)
        suppose(premise is None, str(premise))
    outcome = claim(trial.model if claim.exact else trial, **settings)
    if not isinstance(outcome, Exact):
        return outcome
    if outcome.statistic is None or outcome.bound is None:
        raise InputError(f"the Exact result of {claim.id} must give `statistic` and `bound`.")
    bound = BOUND_BY_RELATION[outcome.relation](outcome.statistic, outcome.bound)  # type: ignore[operator]
    return Bound._make(bound)._replace(violated=outcome.interval[0] > 0)
