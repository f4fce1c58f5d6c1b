import csv
import datetime
import io
import json
import os
import zipfile

import docx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from documents import write_docx, write_pdf, write_xlsx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image as Picture
from reportlab.platypus import Image, PageBreak
from tiny import make_text

from modeling_mod import InputError
from modeling_mod.data import documents
from modeling_mod.data.sources import find_sources

FIRST, SECOND = make_text("human", 900), make_text("generated", 60) + " Café."


def items(path, **options):
    return [item for source in find_sources(str(path), **options) for item in source.items()]


def text_of(path):
    (item,) = items(path)
    return " ".join(item.read().text.split())


def scan(tmp_path):
    Picture.new("L", (40, 40)).save(tmp_path / "scan.png")
    return Image(str(tmp_path / "scan.png"))


def test_every_kind_of_document_gives_its_words(tmp_path):
    write_pdf(tmp_path / "a.PDF", FIRST, SECOND)
    write_docx(tmp_path / "a.docx", FIRST, SECOND)
    page = f"<title>T</title><nav>Home</nav><script>x()</script><p>{FIRST}<table><td>{SECOND}</table><footer>c</footer>"
    (tmp_path / "a.html").write_bytes(page.encode("cp1252"))
    (tmp_path / "a.md").write_bytes(f"{FIRST}\r\n{SECOND}".encode("utf-16"))
    assert [text_of(path) for path in tmp_path.iterdir()] == [f"{FIRST} {SECOND}"] * 4


def test_a_word_file_is_read_with_its_tables_and_its_changes_accepted(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("It was ")._p
    paragraph.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>bad</w:delText></w:r></w:del>"))
    paragraph.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>good</w:t></w:r></w:ins>"))
    document.add_table(1, 1).cell(0, 0).text = "in\ta cell"
    document.add_paragraph("after")
    document.save(tmp_path / "a.docx")
    assert text_of(tmp_path / "a.docx") == "It was good in a cell after"


def test_a_scanned_page_among_others_is_noted(tmp_path):
    write_pdf(tmp_path / "a.pdf", SECOND, PageBreak(), scan(tmp_path))
    assert items(tmp_path / "a.pdf")[0].read().notes == ["1 of 2 pages not read: images without text"]


def test_scanned_encrypted_broken_and_oversized_files_name_the_cause(tmp_path, monkeypatch):
    write_pdf(tmp_path / "scanned.pdf", scan(tmp_path))
    write_pdf(tmp_path / "locked.pdf", SECOND, encrypt="secret")
    write_pdf(tmp_path / "long.pdf", *[SECOND, PageBreak()] * 3)
    monkeypatch.setattr(documents, "MAX_PAGES", 2)
    with zipfile.ZipFile(tmp_path / "bomb.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(101_000_000))
    causes = {"scanned.pdf": "OCR", "locked.pdf": "password", "long.pdf": "limit is 2", "bomb.docx": "limit is 100 MB"}
    for name in ("cut.pdf", "cut.docx", "cut.xlsx", "cut.parquet", "old.doc"):
        (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0 not what it says")
        causes[name] = "cannot be read" if name == "old.doc" else "damaged"
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            text_of(tmp_path / name)


ROWS = [{"id": 1, "Text": ' Café, "so"\nit goes', "on": "x"}, {"id": 2, "Text": "", "on": "y"}]


def test_every_kind_of_table_gives_its_rows(tmp_path):
    cells = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
    for name, separator, encoding in (("a.csv", ";", "cp1252"), ("a.tsv", "\t", "utf-16"), ("b.csv", ",", "utf-8-sig")):
        with (tmp_path / name).open("w", newline="", encoding=encoding) as file:
            csv.writer(file, delimiter=separator).writerows([["A title"], [], *([*row, ""] for row in cells), ["", ""]])
    (tmp_path / "a.jsonl").write_text("\n\n".join(map(json.dumps, ROWS)))
    (tmp_path / "a.json").write_text(json.dumps(ROWS, indent=1))
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    write_xlsx(tmp_path / "a.xlsx", notes=[["nothing here"]], data=[["A title"], [], *([None, *row] for row in cells)])
    for path in tmp_path.iterdir():
        found = items(path)
        assert [(item.name, item.row, item.read().text) for item in found] == [
            (str(path), n + 1, row["Text"]) for n, row in enumerate(ROWS)
        ]
        assert [(str(item.columns["id"]), *item.columns) for item in found] == [(n, "id", "Text", "on") for n in "12"]


@given(st.lists(st.lists(st.text(" ,;\t\"'\r\na\u00e9\U0001f60a"), min_size=2, max_size=2), min_size=1))
def test_a_csv_gives_back_every_cell(tmp_path_factory, rows):
    rows, content = [["1", *row] for row in rows], io.StringIO(newline="")
    csv.writer(content).writerows([["id", "text", "more"], *rows])
    (path := tmp_path_factory.mktemp("csv") / "a.csv").write_bytes(content.getvalue().encode())
    assert [list(item.columns.values()) for item in items(path)] == rows


def test_an_encoding_is_told_from_anywhere_in_the_file(tmp_path):
    (tmp_path / "a.csv").write_bytes(("text\n" + "plain\n" * 50_000 + "caf\u00e9 \u201cx\u201d\n").encode("cp1252"))
    assert items(tmp_path / "a.csv")[-1].read().text == "caf\u00e9 \u201cx\u201d"


def test_each_sheet_with_the_column_is_a_table(tmp_path):
    write_xlsx(tmp_path / "a.xlsx", one=[["essay"], [12]], two=[["Essay"], [datetime.date(2020, 1, 2)]])
    found = items(tmp_path / "a.xlsx", text_column="essay")
    assert [(item.name[-4:], item.read().text[:10]) for item in found] == [("#one", "12"), ("#two", "2020-01-02")]
    assert "no column 'text'; it has 'essay'" in find_sources(str(tmp_path / "a.xlsx"))[0].error


def test_a_bad_line_of_json_fails_alone(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n{"text": \n{"text": ["b"]}\n7\n{"text": null}\n{"other": 1}\n')
    found = items(tmp_path / "a.jsonl")
    assert [found[n].read().text for n in (0, 4, 5)] == ["a", "", ""]
    for number, cause in (
        (1, "Line 2 .* not valid JSON"),
        (2, "Row 3 .* holds a list"),
        (3, "Line 4 .* not an object"),
    ):
        with pytest.raises(InputError, match=cause):
            found[number].read()


def test_a_folder_gives_its_files_in_order(tmp_path):
    for name in ("b.txt", "a.md", "sub/c.txt", ".hidden/d.txt", "~$b.docx", "photo.jpg", "x.csv.partial/job.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    os.symlink(tmp_path, tmp_path / "sub/loop")
    assert [item.read().text for item in items(tmp_path)] == ["a.md", "b.txt", "sub/c.txt"]
