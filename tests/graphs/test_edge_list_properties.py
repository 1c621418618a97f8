"""Hypothesis tests of the edge-list reader, with the standard library's csv as the writer."""

import csv
import io
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from sbmcheck import InputError
from sbmcheck.graphs import read_graph

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=100)

SEPARATORS = st.sampled_from("\t;,| ")
INTEGER_NAMES = st.integers(0, 10**20).map(str)
# The first letter keeps a name from being a number, a comment or a column title.
TEXT_NAMES = st.builds(
    lambda first, rest: unicodedata.normalize("NFC", first + rest).strip(),
    st.sampled_from("QZÉ李"),
    st.text("qzë07 .,;|'\"-_", max_size=6),
)
HEADERS = st.sampled_from([("source", "target"), ("From", "To"), ("src_id", "dst_id")])
# Characters and words that the reader treats specially, which uniform text would rarely contain.
SYNTAX_TOKENS = st.sampled_from(
    [*'\n\n\n\r \t,;|"#%{}()012.-ab²\f\xa0\ufeff', "source", "target", "weight", "NA", "1e999"]
)


@st.composite
def edge_lists(draw, names):
    vertex = st.sampled_from(draw(st.lists(names, min_size=2, max_size=8, unique=True)))
    edge = st.lists(vertex, min_size=2, max_size=2, unique=True)
    return draw(st.lists(edge, min_size=1, max_size=12))


@st.composite
def format_table(draw, rows):
    """Write `rows` with any separator, quoting, line ending and blank or comment lines."""
    separator, newline = draw(SEPARATORS), draw(st.sampled_from(["\n", "\r\n"]))
    needs_quotes = any(set(field) & set(';,| "') for row in rows for field in row)
    quoting = csv.QUOTE_ALL if needs_quotes or draw(st.booleans()) else csv.QUOTE_MINIMAL
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline, quoting=quoting)
    for row in rows:
        for line in draw(st.lists(st.sampled_from(["", "  ", "# comment"]), max_size=2)):
            text.write(line + newline)
        writer.writerow(row)
    return text.getvalue()


@SEEDED
@given(edges=edge_lists(INTEGER_NAMES) | edge_lists(TEXT_NAMES), header=HEADERS, data=st.data())
def test_edges_round_trip_under_a_header(edges, header, data, write_input, get_edge_set):
    network = read_graph(write_input(data.draw(format_table([header, *edges]))))
    assert get_edge_set(network) == set(map(frozenset, edges))
    assert set(map(str, network.names)) == {name for edge in edges for name in edge}


@SEEDED
@given(edges=edge_lists(INTEGER_NAMES) | edge_lists(TEXT_NAMES), data=st.data())
def test_edges_round_trip_without_a_header(edges, data, write_input, get_edge_set):
    network = read_graph(write_input(data.draw(format_table(edges))), header=False)
    assert get_edge_set(network) == set(map(frozenset, edges))


@settings(SEEDED, max_examples=300)
@given(
    text=st.text() | st.lists(SYNTAX_TOKENS, min_size=3, max_size=40).map("".join),
    header=st.none() | st.booleans(),
)
def test_any_text_gives_a_simple_graph_or_an_input_error(text, header, write_input):
    path = write_input(text)
    try:
        network = read_graph(path, header=header)
    except InputError as error:
        assert str(error).startswith(f"{path}: ")  # noqa: PT017
    else:
        adjacency = network.adjacency.toarray()
        assert (adjacency == adjacency.T).all()
        assert not adjacency.diagonal().any()
        assert len(set(network.names)) == len(adjacency)
