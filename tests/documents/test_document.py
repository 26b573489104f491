"""What holds for every format: encodings, line endings, refusals and limits."""

import random

import pytest
from document_cases import read, shout, translate

from keras_transformer.documents.document import MAX_BYTES
from keras_transformer.documents.formats import FORMATS, format_of
from keras_transformer.errors import DataError

SAMPLES = {
    "html": '<h1 title="Tea">Café</h1>\n<p>Two <a href="x">short</a>\nlines.<br><code>c</code></p>\n',
    "markdown": "# Café\n\n> Two [short](x)\n> *lines*. ![Tea](y)\n\n<p>a</p>\n\na | b\n-|-\n`c` | d\n",
    "srt": "1\n00:00:01,000 --> 00:00:02,000\nCafé\nand <i>tea</i>\n\n2\n00:00:03,000 --> 00:00:04,000\nNow.\n",
    "vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\n<v A>Café\nand tea\n",
    "po": '#, c-format\nmsgid "Café %d"\nmsgid_plural "Cafés %d\\n"\nmsgstr[0] ""\nmsgstr[1] ""\n',
    "xliff": '<xliff>\n<file><trans-unit>\n<source>Café <x id="1"/></source></trans-unit></file></xliff>\n',
    "android": '<resources>\n<string name="a">Café \\u0041 <b>%s</b></string>\n</resources>\n',
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_file_as_editors_save_it_gives_the_same_result(format, encoding, ending):
    text = translate(format, SAMPLES[format].replace("\n", ending).encode(encoding))
    assert text.removeprefix("\ufeff") == translate(format, SAMPLES[format]).replace("\n", ending)
    assert text.startswith("\ufeff") == (encoding != "utf-8" and format != "po")


@pytest.mark.parametrize("format", FORMATS)
def test_an_undeclared_encoding_has_to_be_named(format):
    content = SAMPLES[format].encode("cp1252")
    with pytest.raises(DataError, match=r"line \d.*--encoding"):
        read(format, content)
    assert read(format, content, encoding="cp1252").texts() == read(format, SAMPLES[format]).texts()


def test_a_declared_encoding_is_read_and_then_corrected():
    source = '<?xml version="1.0" encoding="ISO-8859-1"?>' + SAMPLES["android"]
    expected = '<?xml version="1.0" encoding="UTF-8"?>' + translate("android", SAMPLES["android"])
    assert translate("android", source.encode("latin-1")) == expected


@pytest.mark.parametrize(
    ("format", "content", "line", "cause"),
    [
        ("html", "<p>a</p>\n<a href='x", 2, "never ends"),
        ("html", "<p>a</p>\n<script>x", 2, "never ends"),
        ("html", "\n" + "<div>" * 600, 2, "512"),
        ("markdown", "a\n\0", 2, "zero bytes"),
        ("srt", "1\n00:00:01,000 --> 00:00:02,000\nHi\n2\n00:00:03,000 -> 00:00:04,000\nHo\n", 5, "times"),
        ("srt", "Hello", 1, "times"),
        ("vtt", "00:01.000 --> 00:02.000\nHi\n", 1, "WEBVTT"),
        ("po", 'msgid "a"\nmsgstr "b\n', 2, "quotation marks"),
        ("po", 'msgid "a"\nmsgstr ""\nmsgid "b"\n', 3, "no msgstr"),
        ("po", 'msgid "a"\nmsgstr ""\nmsgid "a"\nmsgstr ""\n', 3, "line 1"),
        ("xliff", "<xliff>\n<file></xliff>", 2, "not valid XML"),
        ("xliff", "<xliff>\n<trans-unit/></xliff>", 2, "no <source>"),
        ("xliff", "<resources/>", 1, "not an XLIFF"),
        ("android", '<!DOCTYPE r [\n<!ENTITY a "b">]><resources/>', 2, "entity"),
        ("android", "<resources>\n" + "<b>" * 200, 2, "100"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_file_is_refused_with_its_line(format, content, line, cause):
    with pytest.raises(DataError, match=f"^f, line {line}: .*{cause}"):
        read(format, content)


def test_a_file_past_the_limit_is_refused():
    with pytest.raises(DataError, match="16 MB"):
        read("markdown", b"a" * (MAX_BYTES + 1))


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_file_is_refused_or_gives_one_that_can_be_read(format):
    chance, sample, readable = random.Random(0), SAMPLES[format], 0
    for _ in range(200):
        start, other = chance.randrange(len(sample)), chance.randrange(len(sample))
        damaged = sample[:start] + sample[other : other + chance.randrange(6)] + sample[start + chance.randrange(6) :]
        try:
            document = read(format, damaged, "de")
        except DataError:
            continue
        read(format, document.translated(shout)[0])  # It raises if the result is malformed.
        readable += 1
    assert readable > 0, "every file was refused, so no result was read"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("A.SRT", "", "srt"),
        ("a.txt", "<resources/>", None),
        ("a.xml", '<?xml version="1.0"?><!-- <a> -->\n<resources/>', "android"),
        ("a.xml", "<!-- <resources> --><layout><resources/></layout>", None),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_format_follows_from_the_name(tmp_path, name, content, expected, encoding):
    (tmp_path / name).write_text(content, encoding=encoding)
    assert format_of(tmp_path / name) == expected
