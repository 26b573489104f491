import io
import zipfile

import pytest

from keras_transformer.data import limits
from keras_transformer.errors import DataError

OPUS = {
    "README": "Corpus Name: Toy",
    "LICENSE": "CC0",
    "Toy.en-fr.en": "a cat\na dog\n",
    "Toy.en-fr.fr": "un chat\nun chien\n",
    "Toy.en-fr.xml": "<cesAlign/>",
    "Toy.en-fr.ids": "1\t1\n2\t2\n",
}
PAIRS = [("a cat", "un chat"), ("a dog", "un chien")]


def zipped(files):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return saved.getvalue()


def test_opus_files_are_aligned_in_the_direction_asked_for(read):
    assert read("en-fr.txt.zip", zipped(OPUS)) == (PAIRS, {})
    assert read("en-fr.txt.zip", zipped(OPUS), columns="fr,en")[0] == [pair[::-1] for pair in PAIRS]


def test_the_one_corpus_is_found_among_notes_and_what_macos_adds(read):
    text = "".join(f"{source}\t{target}\tCC-BY 2.0 Attribution: someone\n" for source, target in PAIRS)
    files = {"fra/": "", "fra/_about.txt": "About", "fra/fra.txt": text, "__MACOSX/fra/._fra.txt": "\0"}
    assert read("fra-eng.zip", zipped(files)) == (PAIRS, {})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"train.tsv": "a\tb", "test.tsv": "c\td"}), r"2 files \(test.tsv, train.tsv\).*Unpack it"),
        (zipped(OPUS | {"more.tsv": "a\tb"}), "5 files"),
        (zipped(OPUS | {"Toy.en-fr.fr": "un chat\n"}), "Toy.en-fr.en has 2 lines but .*Toy.en-fr.fr has 1"),
        (zipped(OPUS)[:-30], "cut short"),
        (zipped({"pairs.tsv": "a\tb\n" * (1 << 19)}), "unpacks to over"),
    ],
    ids=["splits", "one more", "uneven", "cut", "bomb"],
)
def test_an_archive_that_is_not_one_whole_corpus_is_refused(read, monkeypatch, content, message):
    monkeypatch.setattr(limits, "FREELY_EXPANDED_BYTES", 1 << 20)
    with pytest.raises(DataError, match=message):
        read("pairs.zip", content)
