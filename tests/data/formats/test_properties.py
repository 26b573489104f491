"""Any pairs, written by another library in any supported way, read back the same; damage gives only our errors."""

import bz2
import csv
import gzip
import io
import json
import lzma
import xml.etree.ElementTree as ET
import zipfile

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from keras_transformer.data.corpus import read_pairs
from keras_transformer.errors import DataError

reusing_folder = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])

letters = st.sampled_from('""",,;|\'\\ <>&{}[]#=ab猫é') | st.characters(categories=["L", "N", "P", "S"])
sentences = st.text(letters, min_size=1, max_size=12).map(str.strip).filter(bool) | st.sampled_from(["None", "NA"])
corpora = st.lists(st.tuples(sentences, sentences).filter(lambda pair: pair != ("en", "fr")), min_size=1, max_size=6)
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
endings = st.sampled_from(["\n", "\r\n", "\r"])
packers = st.sampled_from([bytes, gzip.compress, bz2.compress, lambda data: lzma.compress(data, preset=0)])


def delimited(**dialect):
    def write(pairs):
        csv.writer(text := io.StringIO(), lineterminator="\n", **dialect).writerows([("en", "fr"), *pairs])
        return text.getvalue()

    return write


def plain_tsv(pairs):
    return "".join(f"{source}\t{target}\n" for source, target in [("en", "fr"), *pairs])


def json_lines(pairs):
    return "".join(json.dumps({"translation": {"en": s, "fr": t}}, ensure_ascii=False) + "\n" for s, t in pairs)


def tmx(pairs):
    body = ET.SubElement(root := ET.Element("tmx"), "body")
    for pair in pairs:
        unit = ET.SubElement(body, "tu")
        for language, text in zip(("EN", "fr-FR"), pair, strict=True):
            ET.SubElement(ET.SubElement(unit, "tuv", {"xml:lang": language}), "seg").text = text
    ET.indent(root)
    return ET.tostring(root, encoding="unicode")


def xlsx(pairs, header=(("en", "fr"),)):
    book = openpyxl.Workbook()
    for row, pair in enumerate([*header, *pairs], 1):
        for column, text in enumerate(pair, 1):
            book.active.cell(row, column, text).data_type = "s"
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def parquet(pairs):
    table = pyarrow.table({"translation": [{"en": source, "fr": target} for source, target in pairs]})
    pyarrow.parquet.write_table(table, saved := io.BytesIO(), row_group_size=2)
    return saved.getvalue()


def zipped(pairs):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("pairs.csv"), delimited()(pairs), zipfile.ZIP_DEFLATED)
    return saved.getvalue()


WRITERS = {
    "csv": delimited(),
    "semicolons": delimited(delimiter=";"),
    "quoted tsv": delimited(delimiter="\t"),
    "all quoted tsv": delimited(delimiter="\t", quoting=csv.QUOTE_ALL),
    "plain tsv": plain_tsv,
    "json lines": json_lines,
    "json array": lambda pairs: json.dumps([{"en": s, "fr": t} for s, t in pairs], indent=1),
    "tmx": tmx,
}


@pytest.mark.parametrize("kind", WRITERS)
@reusing_folder
@given(corpora, encodings, endings, packers, st.sampled_from([None, "en,fr"]))
def test_text_formats_read_back(read, kind, pairs, encoding, ending, pack, columns):
    if kind == "plain tsv":  # Quotes that all look like a CSV writer's are ambiguous, so some must not.
        pairs = pairs + [('a 3" nail', "un clou")] * len(pairs)
    content = pack(WRITERS[kind](pairs).replace("\n", ending).encode(encoding))
    assert read("pairs", content, columns=columns) == (pairs, {})


@pytest.mark.parametrize("write", [xlsx, parquet, zipped])
@settings(reusing_folder, max_examples=20)
@given(corpora)
def test_binary_formats_read_back(read, write, pairs):
    assert read("pairs", write(pairs)) == (pairs, {})


WORDS = [("cat", "Katze"), ("no", "nein"), ("GPT-4", "GPT-4"), ("German", "Deutsch"), ("source", "来源")]


@pytest.mark.filterwarnings("ignore:.*line . .*is taken as")
@pytest.mark.parametrize("header", [[], [("en", "de")], [("Source term", "Target term")], [("term", "translation")]])
@pytest.mark.parametrize("separator", [",", ";", "\t", None])
def test_a_glossary_of_one_to_three_words_reads_back(read, header, separator):
    for start in range(len(WORDS)):
        rows = header + (words := (WORDS * 2)[start : start + start % 3 + 1])
        content = "".join(f"{s}{separator}{t}\r\n" for s, t in rows) if separator else xlsx(rows, header=[])
        assert read("glossary", content) == (words, {})


@reusing_folder
@given(corpora, encodings, endings, packers)
def test_aligned_files_read_back(tmp_path, pairs, encoding, ending, pack):
    for side, name in enumerate("ab"):
        (tmp_path / name).write_bytes(pack("".join(pair[side] + ending for pair in pairs).encode(encoding)))
    assert list(read_pairs(source=tmp_path / "a", target=tmp_path / "b")) == pairs


PAIRS = [('"Tea?" she asked, twice.', "« Du thé ? »"), ("a cat", "猫"), ("1; 2", "None")]
SAMPLES = {kind: write(PAIRS).encode() for kind, write in WRITERS.items()} | {
    "xlsx": xlsx(PAIRS),
    "parquet": parquet(PAIRS),
    "zip": zipped(PAIRS),
    "utf-16": plain_tsv(PAIRS).encode("utf-16"),
    "gzip": gzip.compress(plain_tsv(PAIRS).encode(), mtime=0),
    "declared": b'<?xml version="1.0" encoding="utf-8"?>' + tmx(PAIRS).encode(),
}
splices = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=3)), min_size=1, max_size=3)


@pytest.mark.parametrize("kind", SAMPLES)
@reusing_folder
@given(splices, st.sampled_from([None, "en,fr", "2,1"]))
def test_damage_gives_pairs_or_our_error(read, kind, splices, columns):
    content = bytearray(SAMPLES[kind])
    for where, removed, added in splices:
        start = int(where * len(content))
        content[start : start + removed] = added
    try:
        pairs, _ = read("pairs", bytes(content), columns=columns)
    except DataError as error:
        assert "pairs" in str(error) and "\n" not in str(error)
    else:
        assert all(side and side.encode() and "\n" not in side for pair in pairs for side in pair)
