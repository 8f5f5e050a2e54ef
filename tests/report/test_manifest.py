import pytest

from nlcrawl.errors import UsageError
from nlcrawl.export.manifest import read_manifest

DIGEST = "ab" * 32
A, B = "http://example.org/a", "http://example.org/b,c"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "manifest.csv").write_bytes(text.encode(encoding))
    return read_manifest(tmp_path / "manifest.csv")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f'url,sha256,query,hits,weight\n{A},{DIGEST},\'=é,1200,1.125\n"{B}",,,,2000.5', "utf-8"),
        (
            f"sep=;\r\nMy sample\r\n\r\nWeight; URL ;SHA-256;Query;Hits\r\n"
            f"1,125;{A};{DIGEST.upper()};=é;1.200\r\n;;;;\r\n2.000,5;{B};;;\r\n",
            "cp1252",
        ),
        (
            f'""\t"url"\tsha256\tquery\thits\tweight\n0\t{A}\t{DIGEST}\t=é\t1200.0\t1.125\n'
            f"1\t{B}\tNA\t\tNaN\t2,000.50\n2\t{A}#again\t\t\t\t\n",
            "utf-16",
        ),
    ],
    ids=["as written", "German Excel", "R and pandas"],
)
def test_a_manifest_saved_again_has_the_same_values(tmp_path, text, encoding):
    manifest = read(tmp_path, text, encoding)
    assert [(r.url, r.sha256, r.query, r.hits, r.weight) for r in manifest.records] == [
        (A, DIGEST, "=é", 1200, 1.125),
        (B, None, None, None, 2000.5),
    ]
    assert manifest.warnings == []


def test_a_weight_with_three_decimals_is_no_thousand(tmp_path):
    assert read(tmp_path, f"url,weight\n{A},4.125").records[0].weight == 4.125


def test_cells_that_were_typed_again(tmp_path):
    manifest = read(tmp_path, f"url,filetype,weight\n{A},ＤＯＣ.,２．５\n{A}2,a letter,n/a")
    assert [(r.filetype, r.weight) for r in manifest.records] == [("doc", 2.5), (None, None)]
    assert manifest.warnings == [f"Rows without a weight: 1, such as {A}2."]


def test_a_plain_list_of_urls(tmp_path):
    assert [record.url for record in read(tmp_path, f"{A}\n{A}2\n").records] == [A, f"{A}2"]


def test_rows_that_cannot_be_fetched_are_named(tmp_path):
    manifest = read(tmp_path, f"url,size\n{A},1\nfile:///notes.txt,2\nTotal,3")
    assert len(manifest.records) == 1
    assert "2, such as 'file:///notes.txt'" in manifest.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no http"),
        ("name,size\na,1", "no column named url"),
        (f"url,sha256\n{A},1.2E+63", f"'1.2E\\+63' cannot be the sha256 of {A}"),
        (f"url,weight\n{A},03-Apr", "cannot be the weight"),
        (f"url,weight\n{A},-2", "cannot be the weight"),
        (f"url;weight\n{A};1,125", "may be 1.125 or 1125"),
    ],
)
def test_what_cannot_be_read_is_refused(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, text)
