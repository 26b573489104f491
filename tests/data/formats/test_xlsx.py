import datetime
import io
import re
import zipfile

import openpyxl
import pytest

from keras_transformer.errors import DataError

SHEET = "xl/worksheets/sheet1.xml"
STRICT = rb"http://purl.oclc.org/ooxml/\1/"
CAT = [["en", "fr"], ["a cat", "un chat"]]


def workbook(formats=None, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cell, number_format in (formats or {}).items():
            sheet[cell].number_format = number_format
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def edited(book, change, part=SHEET):
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.startswith(part) else old.read(name))
    return saved.getvalue()


def test_a_table_may_stand_anywhere_below_a_title(read):
    rows = [["Phrases"], [], [None, "EN", "fr"], [None, "a cat", "un chat", None, "remark"], [], [None, "NA", "None"]]
    assert read("book.xlsx", workbook(one=rows)) == ([("a cat", "un chat"), ("NA", "None")], {})


def test_cells_read_as_they_are_shown_or_are_reported(read):
    values = [42, 0.1 + 0.2, True, "a_x000D_\nb", 0.5, datetime.date(2020, 1, 2), "#NAME?", "=A1"]
    pairs, skipped = read("book.xlsx", workbook({"B5": "0%"}, one=[["some text", value] for value in values]))
    assert [target for _, target in pairs] == ["42", "0.3", "TRUE", "a b"]
    assert list(skipped) == [5, 6, 7, 8]


def test_every_visible_sheet_with_the_columns_is_read_and_the_others_are_reported(read):
    book = workbook(
        hidden=["old"], notes=[["made by", "someone"]], old=CAT, one=CAT, two=[["fr", "en"], ["un chien", "a dog"]]
    )
    pairs, skipped = read("book.xlsx", book)
    assert pairs == [("a cat", "un chat"), ("a dog", "un chien")]
    assert "sheet" in skipped[1]
    with pytest.raises(DataError, match="several sheets"):
        read("book.xlsx", workbook(one=CAT[1:], two=CAT[1:]))


def test_a_wrongly_stated_size_loses_no_rows(read):
    book = edited(workbook(one=CAT), lambda xml: xml.replace(b'ref="A1:B2"', b'ref="A1:A1"'))
    assert read("book.xlsx", book)[0] == [("a cat", "un chat")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xml: xml + b" " * (20 << 20), "limit"),
        (lambda xml: xml.replace(b'<row r="2"', b'<row r="2000000000"'), "limit"),
        (lambda xml: b'<!DOCTYPE x [<!ENTITY a "b">]>' + xml.replace(b"a cat", b"&a;"), "damaged"),
        (lambda xml: xml[:-40], "damaged"),
    ],
)
def test_bombs_and_damage_are_refused(read, change, message):
    with pytest.raises(DataError, match=message):
        read("book.xlsx", edited(workbook(one=CAT), change))


@pytest.mark.parametrize(
    ("header", "columns"),
    [(["fr", "en"], "1,2"), (["en", "de"], "1,2"), (["English", "note", "French"], "1,2"), (["en", "de"], None)],
)
def test_sheets_whose_headers_disagree_are_refused(read, header, columns):
    with pytest.raises(DataError, match=r'en, fr in the sheet "one", but .* in "two".*--columns en,fr'):
        read("book.xlsx", workbook(one=CAT, two=[header, ["some", "more", "text"][: len(header)]]), columns=columns)


def test_sheets_whose_headers_agree_are_joined_by_number(read):
    book = workbook(one=CAT, two=[["English", "FR"], ["a dog", "un chien"]])
    assert read("book.xlsx", book, columns="2,1") == ([("un chat", "a cat"), ("un chien", "a dog")], {})


def test_names_choose_among_sheets_in_several_languages(read):
    book = workbook(one=CAT, two=[["fr", "en"], ["un chien", "a dog"]], three=[["en", "de"], ["a bear", "ein Bär"]])
    pairs, skipped = read("book.xlsx", book, columns="en,fr")
    assert pairs == [("a cat", "un chat"), ("a dog", "un chien")]
    assert "sheet" in skipped[1]


def test_strict_open_xml_is_read(read):
    def make_strict(xml):
        return re.sub(rb"http://schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/", STRICT, xml)

    assert read("book.xlsx", edited(workbook(one=CAT), make_strict, part="")) == ([("a cat", "un chat")], {})


def test_three_million_styles_are_refused_before_they_are_built(read, monkeypatch):
    def add_styles(xml):
        return xml.replace(b"</cellXfs>", b"<xf/>" * 3_000_000 + b"</cellXfs>")

    monkeypatch.setattr(openpyxl, "load_workbook", lambda *_, **__: pytest.fail("the styles were built"))
    with pytest.raises(DataError, match="more styles and names than the limit"):
        read("book.xlsx", edited(workbook(one=CAT), add_styles, part="xl/styles.xml"))
