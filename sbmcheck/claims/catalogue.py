"""Discovery of the built-in claims, and their order in the thesis."""

import importlib
import pkgutil
from functools import cache
from types import ModuleType
from typing import NamedTuple

from sbmcheck import Claim
from sbmcheck.user_code import CodeReference
from sbmcheck.user_code.reference import create_installed_reference

# Maps each group name to the module or subpackage that declares its claims.
GROUPS = frozendict(
    {
        "introduction": "introduction",
        "chapter-2": "chapter2",
        "chapter-3": "chapter3",
        "chapter-4": "chapter4",
        "appendix": "appendix",
        "general": "general",
    }
)
# An unlisted claim sorts last in its group. Variants of one statement keep their definition order.
THESIS_ORDER = """
    complete-recovery
    proposition-1 eq-2.1 eq-2.3 theorem-1 corollary-1 eq-2.5 weyl theorem-2 eq-2.6 theorem-3
    notes-theorem
    eq-3.3 lemma-1 eq-3.8 eq-3.11 corollary-2 lemma-2 lemma-3 lemma-4
    eq-3.21 eq-3.23 eq-3.24 eq-3.25 eq-3.27 eq-3.30 lemma-5 eq-3.41 corollary-3 eq-3.44
    lemma-6 lemma-7 corollary-4 lemma-8 lemma-9 theorem-5 eq-3.60 eq-3.61 lemma-10 eq-3.65
    corollary-5 lemma-11 eq-4.24 lemma-12 eq-4.31 eq-4.35 lemma-13 lemma-14 lemma-14-purity
    lemma-15.1 lemma-15.2 theorem-8 eq-4.42 lemma-16 eq-4.54 lemma-17
    eq-4.14 theorem-7 algorithm-8
    markov corollary-6 chernoff-1 chernoff-2 eq-a.8 chernoff-3 bernstein binomial-bound eq-a.15
    proposition-2 corollary-7
""".split()  # noqa: SIM905


class CatalogueEntry(NamedTuple):
    """A reference to a built-in claim, and the name of its group."""

    reference: CodeReference[Claim]
    group: str


@cache
def load_catalogue() -> dict[str, CatalogueEntry]:
    """Import every built-in claim, and return the entries by claim id, in thesis order."""
    catalogue: dict[str, CatalogueEntry] = {}
    for group, module_name in GROUPS.items():
        entries = {
            value.id: CatalogueEntry(create_installed_reference(module, name), group)
            for module in _import_modules(f"sbmcheck.claims.{module_name}")
            for name, value in vars(module).items()
            if isinstance(value, Claim)
        }
        catalogue |= {id: entries[id] for id in sorted(entries, key=_get_thesis_index)}
    return catalogue


def _get_thesis_index(claim_id: str) -> int:
    """Return the index of `claim_id` in `THESIS_ORDER`, ignoring a suffix such as -corrected."""
    # In reverse, so that lemma-14-purity matches its own entry and not lemma-14.
    for index, base_id in reversed(list(enumerate(THESIS_ORDER))):
        if f"{claim_id}-".startswith(f"{base_id}-"):
            return index
    return len(THESIS_ORDER)


def _import_modules(name: str) -> list[ModuleType]:
    """Import and return the module `name`, or its submodules if it is a package."""
    module = importlib.import_module(name)
    if not hasattr(module, "__path__"):
        return [module]
    submodules = pkgutil.iter_modules(module.__path__, prefix=f"{name}.")
    return [importlib.import_module(submodule.name) for submodule in submodules]
