"""The tables of the partition page, against NetworkX and an exhaustive search for the matching."""

import re
from html import unescape
from itertools import permutations

import networkx as nx
import numpy as np
import pytest

import sbmcheck
from sbmcheck.core import score
from sbmcheck.partitioning import communities
from sbmcheck.partitioning.communities import match_communities


@pytest.fixture
def render_page(tmp_path):
    def render(graph, **options):
        result = sbmcheck.partition(graph, 2, out=tmp_path / "found.csv", **options)
        return result, result.files[1].read_text(encoding="utf-8")

    return render


def parse_table(page, class_name):
    """Return the HTML of the cells in each body row of the table with `class_name`."""
    body = re.search(f'<table class="{class_name}">.*?<tbody>(.*?)</tbody>', page, re.S)[1]
    return [re.findall(r"<t[hd].*?>(.*?)</t[hd]>", row, re.S) for row in body.split("<tr>")[1:]]


def parse_members(cell):
    return [unescape(name) for name in re.findall("<li>(.*?)</li>", cell)]


@pytest.mark.parametrize(("true_k", "k"), [(3, 3), (2, 4), (4, 2), (3, 0)])
def test_matching_is_optimal_and_gives_the_scored_count(true_k, k):
    rng = np.random.default_rng(0)
    for _ in range(20):
        truth, labels = rng.integers(true_k, size=12), rng.integers(-1, k, size=12)
        min_count = min(
            np.count_nonzero(np.array([*matching, -1])[labels] != truth)
            for matching in permutations(range(4))
        )
        count = np.count_nonzero(match_communities(truth, labels)[labels] != truth)
        assert count == min_count == score(truth, labels).misplaced


def test_communities_match_networkx(render_page):
    graph = nx.karate_club_graph()
    result, page = render_page(graph)
    rows = parse_table(page, "communities")
    assert len(rows) == 2
    for label, (*counts, members_cell) in enumerate(rows):
        members = [vertex for vertex in graph if result.labels[vertex] == label]
        edge_counts = graph.subgraph(members).number_of_edges(), nx.cut_size(graph, members)
        assert list(map(int, counts)) == [label, len(members), *edge_counts]
        members.sort(key=graph.degree, reverse=True)
        assert parse_members(members_cell) == list(map(str, members))
    assert "Misplaced" not in page


def test_misplaced_vertices_are_listed_and_names_are_escaped(render_page):
    graph = nx.disjoint_union(nx.complete_graph(6), nx.complete_graph(5))
    truth = ["<i>z"] * 5 + ["a&b"] * 5 + ["third"]
    result, page = render_page(nx.relabel_nodes(graph, lambda v: f"<img {v}>"), truth=truth)
    assert result.misplaced == 2
    assert parse_table(page, "misplaced") == [
        [
            "&lt;img 5&gt;",
            '0 <span class="muted">(matched to true &lt;i&gt;z)</span>',
            "a&amp;b",
            "5",
        ],
        ["&lt;img 10&gt;", '1 <span class="muted">(matched to true a&amp;b)</span>', "third", "4"],
    ]
    assert [row[1] for row in parse_table(page, "communities")] == ["&lt;i&gt;z", "a&amp;b"]
    assert not re.search(r"<img \d|<i>z", page)


def test_unlabelled_vertices_have_a_row_and_are_misplaced(render_page):
    _, page = render_page(
        nx.path_graph(4), truth=[0, 0, 1, 1], algorithm=lambda a, k, *, rng: [None] * 4
    )
    [row] = parse_table(page, "communities")
    assert row[:5] == ["unlabelled", "unmatched", "4", "3", "0"]
    assert [row[1] for row in parse_table(page, "misplaced")] == ["unlabelled"] * 4


def test_truncated_tables_name_the_labels_file(render_page, monkeypatch):
    monkeypatch.setattr(communities, "MAX_LISTED_COMMUNITIES", 1)
    monkeypatch.setattr(communities, "MAX_LISTED_MEMBERS", 4)
    monkeypatch.setattr(communities, "MAX_LISTED_MISPLACED", 3)
    result, page = render_page(nx.karate_club_graph(), truth=[0, 1] * 17)
    [row] = parse_table(page, "communities")
    assert len(parse_members(row[-1])) == 4
    assert f"<code>found.csv</code> has all {result.sizes[0]}." in row[-1]
    assert "the 1 largest of 2 communities" in page
    assert len(parse_table(page, "misplaced")) == 3
    assert "For the rest, compare <code>found.csv</code>" in page
