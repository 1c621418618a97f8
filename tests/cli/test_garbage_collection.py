"""The command line's garbage collector settings affect neither users' code nor their processes."""

import gc
from pathlib import Path

import sbmcheck

LOGGING_ALGORITHM = """
    log_file = open("log.txt", "w")

    def cluster(adjacency, k, *, rng):
        log_file.write("called")
        return [0, 0, 0, 1, 1, 1]
"""


def test_public_functions_keep_the_collector_settings():
    gc.unfreeze()  # The count would fall whenever an object of `freeze_heap` is freed.
    expected = gc.get_threshold(), gc.get_freeze_count(), gc.isenabled()
    sbmcheck.check("lemma-10", n=1e6, a=400, b=4)
    assert (gc.get_threshold(), gc.get_freeze_count(), gc.isenabled()) == expected


def test_file_that_user_algorithm_leaves_open_is_flushed_at_exit(start_cli_process, write_file):
    write_file("mine.py", LOGGING_ALGORITHM)
    write_file("graph.txt", "0 1\n1 2\n2 0\n3 4\n4 5\n5 3\n2 3\n")
    process = start_cli_process("partition graph.txt -k 2 --algorithm mine.py:cluster")
    _, stderr = process.communicate()
    assert process.returncode == 0, stderr
    assert Path("log.txt").read_text() == "called"
