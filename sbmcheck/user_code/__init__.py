"""References to users' code that load in any process, and fingerprints that detect its changes."""

from sbmcheck.user_code.hashing import match_fingerprints
from sbmcheck.user_code.in_memory import create_reference
from sbmcheck.user_code.loading import load_instances, load_reference
from sbmcheck.user_code.reference import CodeReference
from sbmcheck.user_code.signatures import get_parameter_defaults, get_signature

__all__ = [
    "CodeReference",
    "create_reference",
    "get_parameter_defaults",
    "get_signature",
    "load_instances",
    "load_reference",
    "match_fingerprints",
]
