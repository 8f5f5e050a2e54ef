from random import Random

import networkx as nx
import pytest

from benchmarks.report import networkx_bow_tie
from nlcrawl.items import Record
from nlcrawl.report.graph import LinkGraph, Numbering, Part


def graph_of(links, redirects=None):
    records = [Record(url, (redirects or {}).get(url, url)) for url in links]
    return LinkGraph(Numbering(records), links.items())


def test_each_part_of_the_bow_tie():
    links = {
        "core 1": ["core 2"],
        "core 2": ["core 1", "out"],
        "in": ["core 1", "tubes", "tendrils from in"],
        "out": ["never fetched"],
        "tubes": ["out"],
        "tendrils from in": [],
        "tendrils to out": ["out"],
        "tendrils on a tendril": ["tendrils from in"],
        "islands 1": ["islands 2"],
        "islands 2": ["islands 1"],
    }
    parts = [Part(part).name.lower() for part in graph_of(links).bow_tie()]
    assert parts == [name.split()[0] for name in links]


def test_random_graphs_agree_with_networkx():
    seen = set()
    for seed in range(150):
        random = Random(seed)
        size = random.choice([1, 2, 8, 40, 300])
        reference = nx.gnm_random_graph(size, int(size * random.uniform(0, 3)), seed, directed=True)
        graph = graph_of({str(n): [str(m) for m in reference[n]] for n in reference})
        ranks = nx.pagerank(reference, tol=1e-12, max_iter=1000)
        assert graph.pagerank() == pytest.approx(list(ranks.values()), abs=1e-7)
        assert graph.bow_tie().tolist() == networkx_bow_tie(reference)
        assert graph.in_degrees.tolist() == [degree for _, degree in reference.in_degree]
        seen.update(graph.bow_tie().tolist())
    assert seen == set(Part)


def test_a_link_counts_once_whichever_end_of_a_redirect_it_names():
    graph = graph_of({"a": ["old", "new", "a"], "old": ["new"]}, redirects={"old": "new"})
    assert (graph.out_degrees.tolist(), graph.in_degrees.tolist()) == ([1, 0], [0, 1])


def test_one_long_cycle_needs_no_recursion():
    size = 70_000
    graph = graph_of({str(n): [str((n + 1) % size)] for n in range(size)})
    assert set(graph.bow_tie().tolist()) == {Part.CORE}


def test_a_page_committed_after_the_records_were_read_is_left_out():
    graph = LinkGraph(Numbering([Record("a")]), [("a", ["late"]), ("late", ["a"])])
    assert (graph.edge_count, graph.pagerank().tolist()) == (0, [1])
