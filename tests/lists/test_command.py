from nlcrawl import lexica


def test_it_shows_how_a_list_was_read(crawl, tmp_path):
    (tmp_path / "words.csv").write_text("Wort;Anzahl\nüber;12\nDer;1.200\nf\ufffdr;7\n", "utf-16")
    shown = crawl.command("lexicon", "words.csv")
    for fact in ("utf-16", "semicolons", "counts in column 2", "1  der", "2  über"):
        assert fact in shown.stdout
    assert "line 4, are damaged" in shown.error


def test_a_list_built_from_a_folder_loads_again(crawl, tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / "a.txt").write_text("Fig fig lime 42 word 我们喜欢中国。我们", "utf-8")
    (tmp_path / "texts" / "b.html").write_text("<p>fig <b>lime</b></p>")
    crawl.command("lexicon", "texts", "--out", "words.tsv")
    built = lexica.load("en", str(tmp_path / "words.tsv"))
    assert built.words == ("fig", "lime", "我们", "word", "中国", "喜欢")
