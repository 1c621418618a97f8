"""Synthetic runs, and a browser."""

import shutil

import pytest

from sbmcheck.checking.results import Results
from sbmcheck.results.row import (
    Certificate,
    CertifiedConstant,
    Counterexample,
    Histogram,
    Row,
    Statistic,
)
from sbmcheck.results.run import RunParameters
from sbmcheck.results.statement import Erratum, Statement

# Markup, control codes and non-ASCII characters that every format must escape.
UNSAFE_TEXT = (
    "</script><img src=x onerror=window.injected=1>[bold red]x[/] \\input{/x} $^_#%&~ a|b `c` "
    "*d* [e](f) \x1b[31m \x00 γ≤√‖Δ‖ 漢😀\n# g"
)


def build_row(claim="lemma", verdict="holds", n=1000, a=30, b=5, k=2, **fields):
    failures = 150 if verdict == "fails" else 0
    cell = {"n": n, "a": a, "b": b, "k": k, "vertices": n * (2 if k == 2 else 1)} if n else {}
    if "model" in fields:  # A row without an SNR would be that of a custom sampler.
        fields.setdefault("snr", (a - b) ** 2 / (a + b))
    sample_fields = {
        "method": "sample",
        "trials": 200,
        "judged": 200,
        "failures": failures,
        "interval": (0.6, 0.87) if failures else (0.0, 0.049),
        "bound": 17.7,
        "statistic": Statistic(mean=11.8, se=0.01, max=12.0, min=11.5),
        "tightness": 1.2 if failures else 0.68,
        "histogram": Histogram(low=11.5, high=12.0, counts=[20, 90, 0, 70, 20]),
        "worst_trial": 41,
    }
    if verdict not in ("holds", "fails", "inconclusive"):
        sample_fields = {}
    return Row(claim=claim, verdict=verdict, delta=0.05, **(cell | sample_fields | fields))


def build_run(rows, claims=(), **fields):
    statements = {claim.id: claim for claim in claims}
    claim_ids = dict.fromkeys(row.claim for row in rows)
    study = RunParameters(
        seed=0,
        alpha=0.05,
        delta=0.05,
        alpha_per_row=0.05 / max(len(rows), 1),
        trials=None,
        max_trials=2000,
        precision=None,
        method="auto",
        intervals="confidence sequence",
        command="sbmcheck check synthetic",
        folder="out",
    )
    claims = [
        statements.get(claim_id) or Statement(id=claim_id, statement=f"On {claim_id}.")
        for claim_id in claim_ids
    ]
    return Results(study=study, environment={"python": "3"}, claims=claims, rows=rows, **fields)


def build_constant_row(n, low, high, **fields):
    bracket = CertifiedConstant(assumed=3, low=low, high=high)
    return build_row(**{"claim": "norm", "n": n, "constant": bracket} | fields)


@pytest.fixture
def mixed_run():
    """A run with a row of every status."""
    certificate = Certificate(
        distributions={"X": "Bin(10, 0.5)"}, inequality="By Markov.", snippet="print(1)"
    )
    example = Counterexample(example={"E": [0, 0.51]}, statistic=1, bound=0.51, snippet="f()")
    exact_fields = {"method": "exact", "trials": 0, "judged": 0, "failures": 0, "histogram": None}
    rows = [
        *(
            build_constant_row(n, low, low + 0.01, a=a)
            for a in (30, 60)
            for n, low in ((1000, 2), (4000, 2.1))
        ),
        build_constant_row(1000, 3.5, 3.6, claim="sine", verdict="fails"),
        build_row("tail", "fails", 10**15, refutes=True, certificate=certificate, **exact_fields),
        build_row("tail-corrected"),
        build_row("angle", "fails", None, refutes=True, counterexample=example, **exact_fields),
        build_row("theorem", "fails", a=10),
        build_row("theorem", "inconclusive", a=20, reason="about 5,000 trials would settle it"),
        build_row("theorem", k=3),
        build_row("theorem", axes={"imbalance": 2}, model="unequal blocks"),
        build_row("inapplicable", "vacuous"),
        build_row("inapplicable", "not-applicable", k=3, reason="needs k = 2"),
        build_row("broken", "error", reason="trial 7 raised KeyError", worst_trial=7),
    ]
    erratum = Erratum(kind="typo", fault="A 2 is lost.", consequence="The theorem survives.")
    claims = [
        Statement(
            id="norm",
            statement="‖E‖ ≤ C√d.",
            latex=r"\|E\| \le C\sqrt{d}",
            quantity="‖E‖",
            constant="C",
            group="chapter-3",
        ),
        Statement(id="sine", statement="Small.", constant="C", rests_on=["norm", "absent"]),
        Statement(id="tail", statement="Thin.", erratum=erratum),
        Statement(id="tail-corrected", statement="Thinner.", corrects="tail"),
        Statement(id="theorem", statement="All.", rests_on=["sine", "tail", "norm"]),
    ]
    return build_run(rows, claims)


@pytest.fixture
def paper_run():
    """A run of a paper whose main results stand as printed, stand with repairs, and fail."""

    def declare_claim(claim_id, name, **fields):
        text = f"On {claim_id}."
        names = {
            "work": "A. Author, “A paper”",
            "source": name,
            "belongs_to": name,
            "quantity": "γ",
        }
        return Statement(id=claim_id, statement=text, **names | fields)

    erratum = Erratum(
        kind="false statement",
        cause="A 2 is lost",
        fault="The exponent is too large.",
        repair="Halve the exponent.",
        consequence="Theorem 1 survives.",
    )
    typo = Erratum(kind="typo", cause="A sign is wrong", fault="≥ for ≤.", consequence="None.")
    claims = [
        declare_claim("theorem-1", "Theorem 1", main_result=True, rests_on=["theorem-2"]),
        declare_claim("theorem-2", "Theorem 2", main_result=True, erratum=erratum),
        declare_claim("theorem-2-corrected", "Theorem 2", corrects="theorem-2"),
        declare_claim("theorem-3", "Theorem 3", main_result=True),
        declare_claim("lemma-4", "Lemma 4", erratum=typo),
        declare_claim("lemma-5", "Lemma 5", erratum=erratum),
        declare_claim("lemma-6", "Lemma 6", role="reading"),
    ]
    verdicts = {
        "theorem-2": {"verdict": "fails", "refutes": True},
        "theorem-3": {"verdict": "fails"},
        "lemma-5": {"verdict": "fails"},
    }
    rows = [
        build_row(claim.id, n=n, **verdicts.get(claim.id, {}))
        for claim in claims
        for n in (1000, 10**12)
    ]
    return build_run(rows, claims)


@pytest.fixture
def unsafe_text_run():
    """A run with `UNSAFE_TEXT` in every field that a user controls."""
    text = UNSAFE_TEXT
    certificate = Certificate(distributions={text: text}, inequality=text, snippet=text)
    erratum = Erratum(kind="typo", fault=text, consequence=text, repair=text)
    claims = [
        Statement(
            id="=" + text,
            statement=text,
            reading=text,
            work=text,
            source=text,
            quantity=text,
            group=text,
            latex=r"\text{</math><img src=x onerror=window.injected=1>} \href{javascript:f()}{x}",
            premises=[text],
            constant=text,
            erratum=erratum,
            rests_on=["plain", text],
        )
    ]
    shared_fields = {
        "claim": "=" + text,
        "settings": {text: text},
        "model": text,
        "axes": {text: 2},
    }
    rows = [
        build_constant_row(1000, 1, 2, reason=text, **shared_fields),
        build_constant_row(2000, 1, 2, a=40, **shared_fields),
        build_row(verdict="error", a=50, reason="@" + text, worst_trial=3, **shared_fields),
        build_row(verdict="fails", a=60, refutes=True, certificate=certificate, **shared_fields),
        build_row("plain"),
    ]
    return build_run(rows, claims)


def build_large_run(claim_count=4, axis_length=50):
    rows = [
        build_row(f"claim-{index}", "holds" if a > 3 * b else "fails", a=a, b=b)
        for index in range(claim_count)
        for a in range(2, 2 + 4 * axis_length, 4)
        for b in range(1, 1 + axis_length)
    ]
    return build_run(rows)


@pytest.fixture
def make_row():
    return build_row


@pytest.fixture
def make_constant_row():
    return build_constant_row


@pytest.fixture
def make_run():
    return build_run


@pytest.fixture
def make_large_run():
    return build_large_run


@pytest.fixture
def unsafe_text():
    return UNSAFE_TEXT


@pytest.fixture(scope="session")
def shared_page():
    """One browser tab for all tests, since a new one costs more than a second of CPU time."""
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        executable = shutil.which("chromium") or shutil.which(driver.chromium.executable_path)
        if not executable:
            pytest.skip("Chromium is not installed")
        yield driver.chromium.launch(executable_path=executable).new_page()


@pytest.fixture
def open_page(shared_page, tmp_path):
    """Return a function that opens HTML. A console error or a network request fails the test."""
    page, file, errors = shared_page, tmp_path / "page.html", []
    page.set_viewport_size({"width": 1280, "height": 900})
    page.emulate_media(color_scheme="light")
    page.context.clear_permissions()
    listeners = {
        "console": lambda message: message.type == "error" and errors.append(message.text),
        "pageerror": lambda error: errors.append(str(error)),
        "request": lambda sent: sent.url.startswith(file.as_uri()) or errors.append(sent.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def open_html(html, fragment=""):
        file.write_text(html, encoding="utf-8")
        if page.url != "about:blank":  # A change of the fragment alone would not reload the file.
            page.goto("about:blank")
        page.goto(file.as_uri() + fragment)
        page.wait_for_selector("body.is-ready, body:not(:has(#page-data))")
        return page

    yield open_html
    page.goto("about:blank")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert errors == []
