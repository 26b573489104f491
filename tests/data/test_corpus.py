import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import pytest

from keras_transformer.data.corpus import Row, read_pairs
from keras_transformer.data.skipped import Skipped, SkipReport
from keras_transformer.errors import DataError


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).write_bytes(text.encode())
    return name


def test_aligned_rows_know_their_lines_and_only_one_sided_rows_are_reported():
    corpus = read_pairs(source=write("a.EN", "one\n\nthree\nfour\n"), target=write("a.deu", "eins\n\n \nvier\n"))
    skipped = []
    assert list(corpus.rows(skipped.append)) == [Row("one", "eins", "a.EN", 1), Row("four", "vier", "a.EN", 4)]
    assert skipped == [Skipped("a.EN", 3, "empty target")]
    assert corpus.languages == ("en", "de")


def test_breaks_inside_a_sentence_become_a_space_and_nothing_else_changes():
    corpus = read_pairs(source=write("a", " a \tb\u2028c\rd \ne\n"), target=write("b", "x\xa0y  z\u3000？\nf\n"))
    assert list(corpus) == [("a b c d", "x\xa0y  z\u3000？"), ("e", "f")]


def test_plain_iteration_warns_once_about_all_skipped_rows():
    corpus = read_pairs(write("a.tsv", "a cat\tun chat\n" + "alone\t\n" * 7 + "nul\0\tnul\n"))
    with pytest.warns(UserWarning, match=r"7 rows \(empty target\): a.tsv:2, .* and 2 more; .*NUL") as caught:
        assert list(corpus) == [("a cat", "un chat")]
    assert len(caught) == 1


def test_a_report_stays_small():
    report = SkipReport()
    for line in range(1, 2001):
        report(Skipped("f", line, "why"))
    assert report.count == 2000
    assert report.summary() == ["Skipped 2,000 rows (why): f:1, f:2, f:3, f:4, f:5 and 1,995 more"]


def test_a_pipe_can_be_read_twice():
    read_end, write_end = os.pipe()
    os.write(write_end, b'{"en": "a cat", "fr": "un chat"}\n')
    os.close(write_end)
    corpus = read_pairs(f"/dev/fd/{read_end}")
    assert list(corpus) == list(corpus) == [("a cat", "un chat")]
    os.close(read_end)


def test_corpora_of_several_formats_join_and_each_may_have_its_own_columns():
    named = [write("a.csv", "fr,en\nun chat,a cat\n"), write("b.jsonl", '{"en": "a dog", "fr": "un chien"}')]
    corpus = read_pairs(named, columns="en,fr") + read_pairs(write("c.txt", "un ours\ta bear\n"), columns=(2, 1))
    assert list(corpus) == [("a cat", "un chat"), ("a dog", "un chien"), ("a bear", "un ours")]
    assert corpus.languages == ("en", "fr")
    with pytest.raises(DataError, match=r"a.csv goes from fr to en, but b.jsonl from en to fr.*--columns"):
        list(read_pairs(named))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "No corpus"),
        ({"data": "missing.tsv"}, "missing.tsv does not exist"),
        ({"data": "."}, "is a folder"),
        ({"source": "a"}, "needs its target"),
        ({"source": "a", "target": "a", "columns": "2,1"}, "no columns"),
        ({"data": "a", "columns": "en"}, "two different"),
        ({"data": "a", "columns": "en,EN"}, "two different"),
        ({"data": "a", "columns": (0, 1)}, "counts from 1"),
        ({"data": "a", "encoding": "ansi-9"}, "not an encoding"),
        ({"data": "a", "separator": ""}, "--separator takes"),
        ({"data": "a", "quoting": "yes"}, "csv or none"),
        ({"data": "a", "header": "1"}, "yes or no"),
    ],
)
def test_wrong_arguments_fail_at_once(arguments, message):
    write("a", "")
    with pytest.raises(DataError, match=message):
        read_pairs(**arguments)


def test_memory_does_not_grow_with_the_file():
    corpus = read_pairs(write("big.tsv", f"{'word ' * 50}\t{'mot ' * 50}\n" * 40_000 + '"Oh," he said.\tOh.\n'))
    assert corpus.languages is None
    tracemalloc.start()
    assert sum(1 for _ in corpus.rows()) == 40_001
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 << 20


def test_reading_imports_no_heavy_library():
    code = (
        "import sys; from keras_transformer.data.corpus import read_pairs; list(read_pairs(sys.argv[1]));"
        "assert not {'tensorflow', 'keras', 'openpyxl', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, write("a.tsv", "a cat\tun chat\n")], check=True)


def test_the_copy_of_a_pipe_has_no_name_and_serves_two_readers_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    code = "for n in range(20_000): print(f'cat {n}\\tchat {n}')"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as writer:
        corpus = read_pairs(f"/dev/fd/{writer.stdout.fileno()}")
        assert list(zip(corpus, corpus, strict=True)) == [((f"cat {n}", f"chat {n}"),) * 2 for n in range(20_000)]
    assert not list(tmp_path.iterdir())


def test_joined_files_in_other_languages_give_a_warning():
    corpus = read_pairs([write("a.csv", "en,de\ncat,Katze\n"), write("b.csv", "en,fr\ncat,chat\n")])
    with pytest.warns(UserWarning, match="a.csv goes from en to de, but b.csv from en to fr"):
        assert list(corpus) == [("cat", "Katze"), ("cat", "chat")]
    assert corpus.languages is None


def test_opposite_directions_are_joined_only_when_chosen_by_name():
    files = [write("a.csv", "en,de\ncat,Katze\n"), write("b.csv", "de,en\nHund,dog\n")]
    with pytest.raises(DataError, match="--columns en,de"):
        list(read_pairs(files, columns="1,2"))
    with pytest.warns(UserWarning, match="opposite directions"):
        both = list(read_pairs(files[0], columns="en,de") + read_pairs(files[1], columns="de,en"))
    assert both == [("cat", "Katze"), ("Hund", "dog")]


def test_the_suffix_src_is_not_sardinian():
    assert read_pairs(source=write("a.src", "cat\n"), target=write("a.de", "Katze\n")).languages is None
