import pytest

from nlcrawl.comparison.labels import Labels, read_labels
from nlcrawl.comparison.measures import Yardstick
from nlcrawl.errors import UsageError
from nlcrawl.frontier.replay import Step

OWL, CAT, OWLET = (f"http://zoo.test/wiki/{name}.html" for name in ("%C3%96wl", "Cat", "B%C3%96wl"))


@pytest.mark.parametrize(
    ("content", "label"),
    [
        (f"{OWL}\n", ""),
        ("# wanted\nwiki/Öwl.html\n", ""),
        (f"url,relevant\n{OWL}#top,1\n{CAT},0\n", ""),
        (f"My labels\n\nRelevant;Note;URL\nyes;nice;{OWL}\nno;;{CAT}\n", ""),
        (f"{OWL},1E+00\n{CAT},0E+00\n", ""),
        (f",url\n0,{OWL}\n", ""),
        (f"{OWL}\tx\n{CAT}\t\n", ""),
        (
            "path\tlabel\nwiki/Öwl.html\tLife.Birds.Owls\nwiki/Cat.html\tLife.Birdsong\n",
            "Life.Birds",
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_labels_as_people_write_them(tmp_path, content, label, encoding):
    (tmp_path / "labels").write_text(content, encoding)
    labels = read_labels(str(tmp_path / "labels"), label)
    assert [url for url in (OWL, CAT, OWLET) if url in labels] == [OWL]


@pytest.mark.parametrize(
    ("content", "label", "words"),
    [
        ("", "", "names no page"),
        (f"{OWL},Birds\n{CAT},Cats\n", "", "choose one"),
        (f"{OWL},Birds\n", "Brids", "Did you mean 'Birds'"),
        (f"{OWL},0\n", "", "marks no page"),
        (f"{OWL},1\n{CAT},n/a\n", "", "says 'n/a' of .*Cat"),
    ],
)
def test_labels_that_cannot_be_used(tmp_path, content, label, words):
    (tmp_path / "labels").write_text(content)
    with pytest.raises(UsageError, match=words):
        read_labels(str(tmp_path / "labels"), label)


def test_curves_on_a_graph_worked_by_hand():
    # The hub has eight backlinks. The star has four, but one of them passes on all the hub has.
    links = {f"/{n}": ["/old-hub", "/star"][: 1 + (n < 3)] for n in range(8)}
    links |= {"/hub": ["/star"], "/star": ["/star", "/elsewhere"]}
    yardstick = Yardstick(links, {"/old-hub": "/hub"}, Labels(["hub"]))
    steps = [
        Step(1, "/0", 0, False, 0.5),
        Step(2, "/old-hub", 1, False, 0.1),
        Step(3, "/dead", 1, True),
        Step(4, "/star", 2, False, 0.2),
    ]
    assert yardstick.values(steps) == {
        "harvest": [0, 1 / 2, 1 / 3, 1 / 4],
        "backlink": [0, 1, 1, 1],
        "pagerank": [0, 0, 0, 1],
    }
