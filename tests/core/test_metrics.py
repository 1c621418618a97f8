"""Scores, against enumeration of all relabellings."""

from itertools import permutations

import numpy as np
import pytest

from sbmcheck.core import UNLABELLED, score
from sbmcheck.errors import InputError


def score_by_enumeration(truth, labels):
    blocks = [labels[truth == block] for block in np.unique(truth)]
    groups = [*np.unique(labels[labels != UNLABELLED]), *[None] * len(blocks)]
    errors = np.array(
        [
            [np.sum(block != group) for block, group in zip(blocks, matching, strict=True)]
            for matching in set(permutations(groups, len(blocks)))
        ]
    )
    return (errors / [len(block) for block in blocks]).max(axis=1).min(), errors.sum(axis=1).min()


def test_score_matches_enumeration_of_relabellings():
    rng = np.random.default_rng(0)
    for _ in range(250):
        truth = rng.integers(rng.integers(1, 5), size=18)
        noise = rng.integers(UNLABELLED, rng.integers(1, 4), size=18)
        labels = np.where(rng.random(18) < rng.random(), truth, noise)
        result = score(truth, labels)
        assert (result.gamma, result.misplaced) == score_by_enumeration(truth, labels)
        assert result.error_rate == result.misplaced / 18


def test_gamma_and_error_rate_are_minimised_separately():
    result = score([0] * 10 + [1] * 2, [0] * 7 + [1] * 3 + [0] * 2)
    assert (result.gamma, result.misplaced) == (0.7, 5)


def test_arbitrary_integers_are_valid_labels():
    assert score([-7, -7, 10**12, 10**12], [-3, -3, UNLABELLED, 500]) == (0.5, 0.25, 1, False)
    assert score([0, 1], [True, False]).gamma == score([0, 1], [1.0, 0.0]).gamma == 0


def test_scoring_scales_to_many_blocks():
    truth = np.repeat(np.arange(60), 5)
    labels = np.where(np.arange(300) % 5 < 3, 0, truth)
    assert score(truth, labels).gamma == 0.6


def test_unlabelled_partition_sets_gave_up():
    assert score([0, 1, 1], [UNLABELLED] * 3) == (1, 1, 3, True)
    assert score([0, 100, 100], [UNLABELLED] * 3) == (1, 1, 3, True)


@pytest.mark.parametrize("labels", [[0], [0.5, 1], [np.nan, 1], ["a", "b"], [[0, 1]]])
def test_invalid_labels_are_rejected(labels):
    with pytest.raises(InputError, match="labels"):
        score([0, 1], labels)
