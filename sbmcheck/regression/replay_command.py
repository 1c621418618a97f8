"""The command, or the Python expression, that reruns one trial of a comparison."""

from sbmcheck.authoring.cell import CELL_AXES
from sbmcheck.formatting import format_command
from sbmcheck.regression.results import AlgorithmInfo, CellRecord


def format_replay_command(
    base: AlgorithmInfo,
    candidate: AlgorithmInfo,
    model: AlgorithmInfo | None,
    cell: CellRecord,
    trial_index: int,
    seed: int,
    timeout: float | None,
) -> str:
    """Format the command that reruns a trial, or a Python expression if a function has no file."""
    further_axes = cell.coordinates
    main_axes = {name: further_axes.pop(name) for name in CELL_AXES if name in further_axes}
    if model and not (base.source and candidate.source and model.source):
        keywords = "".join(f"{name}={value}, " for name, value in main_axes.items())
        return (
            f"sbmcheck.replay_comparison({_format_argument(base)}, {_format_argument(candidate)}, "
            f"{trial_index}, model={_format_argument(model)}, {keywords}axes={further_axes}, "
            f"seed={seed})"
        )
    for algorithm in candidate, base:
        if algorithm.source is None:
            cell_arguments = cell.n, cell.a, cell.b, cell.k, tuple(cell.axes.items())
            return (
                f"sbmcheck.Trial(sbmcheck.Cell{cell_arguments}, {trial_index}, seed={seed})"
                f".run(sbmcheck.Algorithm({_format_argument(algorithm)}))"
            )
    return format_command(
        "compare",
        base.source,
        candidate.source,
        model=model and model.source,
        **main_axes,
        axis=further_axes,
        seed=seed or None,
        timeout=timeout,
        replay=trial_index,
    )


def _format_argument(function: AlgorithmInfo) -> str:
    """Format the Python expression that selects `function`."""
    if function.source:
        return repr(function.source)
    return function.name if function.name.isidentifier() else "your_function"
