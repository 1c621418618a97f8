"""Randomness from outside `t.rng` gives independent trials, or an error that names the cause."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

import sbmcheck

RESEEDED = """
    import random
    import numpy as np
    from sbmcheck import at_most, claim, per_trial

    np.random.seed(0)
    random.seed(0)
    generator, other_generator = np.random.default_rng(0), np.random.default_rng(1)
    legacy, standard = np.random.RandomState(0), random.Random(0)

    def create_quantity():
        return per_trial(lambda t: np.random.random())

    first, second = create_quantity(), create_quantity()
    scaled = per_trial(lambda t, scale: scale * np.random.random())

    def sample_weight(cell, rng):
        return np.full((2, 2), generator.random()), [0, 1]

    draws = {
        "numpy-global": lambda t: np.random.random(),
        "standard-global": lambda t: random.random(),
        "generator": lambda t: generator.random(),
        "legacy": lambda t: legacy.normal(),
        "standard": lambda t: standard.random(),
        "two-generators": lambda t: generator.random() - other_generator.random(),
        "two-quantities": lambda t: first(t) - second(t),
        "keyword-1": lambda t: scaled(t, scale=1),
        "keyword-2": lambda t: scaled(t, scale=2),
        "claim-and-quantity": lambda t: first(t) - np.random.random(),
        "index-as-seed": lambda t: np.random.default_rng(t.index).random(),
        "fixed-start": lambda t: np.random.default_rng(0).random() + t.rng().random(),
    }
    for id, draw in draws.items():
        claim(id)((lambda draw: lambda t: at_most(draw(t), 9))(draw))
    claim("sampler", model=sample_weight)(lambda t: at_most(t.adjacency[0, 1], 9))
"""
UNREPEATABLE = """
    import functools, itertools, random
    import numpy as np
    from sbmcheck import Algorithm, at_most, claim

    seeds = itertools.count()
    root = np.random.SeedSequence(0)
    get_generator = functools.cache(lambda: np.random.default_rng(0))

    def is_rare(generator):
        return int(generator.random() < 1e-6)

    def sample_fixed(cell, rng):
        upper = np.triu(np.random.default_rng(42).random((9, 9)) < 0.5, 1)
        return upper + upper.T, [0] * 5 + [1] * 4

    def draw_after_seeding(module):
        module.seed(5)
        return module.random()

    claim("hidden")(lambda t: at_most(np.random.default_rng(next(seeds)).random(), 9))
    claim("fixed-generator")(lambda t: at_most(np.random.default_rng(seed=5).random(), 9))
    claim("lazy")(lambda t: at_most(is_rare(get_generator()), 0))
    claim("spawned")(lambda t: at_most(is_rare(np.random.default_rng(root.spawn(1)[0])), 0))
    claim("fixed-list")(lambda t: at_most(is_rare(np.random.default_rng([5, t.model.n])), 0))
    claim("beside-global")(lambda t: at_most(is_rare(np.random.default_rng(0)), is_rare(np.random)))
    claim("beside-index")(
        lambda t: at_most(*(is_rare(np.random.default_rng(seed)) for seed in (0, t.index)))
    )
    claim("fixed-numpy")(lambda t: at_most(draw_after_seeding(np.random), 9))
    claim("fixed-standard")(lambda t: at_most(draw_after_seeding(random), 9))
    claim("fixed-sampler", model=sample_fixed)(lambda t: at_most(t.rng().random(), 9))
    claim("seconds")(lambda t: at_most(t.run(Algorithm("spectral")).seconds, 99))
"""
CELL = {"n": 10, "a": 6, "b": 2, "delta": 0.2}


def test_seeded_generators_give_distinct_trials_whatever_the_workers(write_file):
    write_file("claims.py", RESEEDED)
    sbmcheck.check("claims.py", trials=40, jobs=1, out="run", **CELL)
    # New workers start from the seeds again, and must neither repeat nor contradict stored trials.
    resumed = sbmcheck.check(trials=80, jobs=2, out="run", resume=True)
    assert {row.verdict for row in resumed} == {"holds"}
    with closing(sqlite3.connect("run/trials.sqlite")) as db:
        statistics = {}
        for key, blob in db.execute("SELECT key, records FROM outcomes"):
            statistics.setdefault(key, set()).update(np.frombuffer(blob)[1::6])
    assert [len(values) for values in statistics.values()] == [80] * 13
    assert sbmcheck.replay("run", "keyword-2", trial=0).matches


def test_repeated_trials_are_an_error_and_a_timing_is_not(write_file):
    write_file("claims.py", UNREPEATABLE)
    rows = {row.claim: row for row in sbmcheck.check("claims.py", jobs=1, **CELL)}
    for id in "seconds", "beside-global", "beside-index":
        assert rows.pop(id).verdict == "holds"
    assert {row.verdict for row in rows.values()} == {"error"}
    for id in "hidden", "lazy", "spawned":
        assert "keeps state between trials" in rows.pop(id).reason
    assert "the fixed seed [5, 10]" in rows.pop("fixed-list").reason
    assert "the sampler uses the fixed seed 42" in rows.pop("fixed-sampler").reason
    assert all("the claim uses the fixed seed 5" in row.reason for row in rows.values())


@pytest.mark.usefixtures("no_workers")
@pytest.mark.usefixtures("forked_workers")
def test_an_algorithm_with_hidden_state_is_an_error_in_a_comparison(write_file):
    write_file(
        "mine.py",
        """
        import itertools
        import numpy as np

        seeds = itertools.count()

        def cluster(adjacency, k, *, rng):
            return np.random.default_rng(next(seeds)).integers(k, size=adjacency.shape[0])
        """,
    )
    (row,) = sbmcheck.compare("spectral", "mine.py:cluster", n=100, a=9, b=1, jobs=1)
    assert (row.verdict, "keeps state between trials" in row.reason) == ("error", True)
