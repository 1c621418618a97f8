"""The pytest plugin. Every pytest run loads it, so it has no heavy imports or per-test hooks."""

from pathlib import Path
from typing import NamedTuple

lazy import pytest


class PluginOptions(NamedTuple):
    """The values of the `--sbm-*` options."""

    seed: int | None = None
    report_directory: Path | None = None
    update_baselines: bool = False


# A stack, since one pytest run may start another in the same process.
option_stack = [PluginOptions()]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("sbmcheck")
    group.addoption("--sbm-seed", type=int, help="The default seed of assertions.")
    group.addoption("--sbm-report", metavar="DIR", help="Keep each assertion's report in DIR.")
    group.addoption(
        "--sbm-update-baselines",
        action="store_true",
        help="Record the baseline files of assert_no_regression from their candidates.",
    )


def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    # The path is made absolute, since tests may change the working directory.
    directory = config.invocation_params.dir / option.sbm_report if option.sbm_report else None
    option_stack.append(PluginOptions(option.sbm_seed, directory, option.sbm_update_baselines))
    config.add_cleanup(option_stack.pop)  # type: ignore[arg-type]
