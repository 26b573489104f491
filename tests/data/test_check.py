import random

import pytest

from keras_transformer.data.check import check_corpus
from keras_transformer.data.corpus import read_pairs


def invented_pairs(count, seed=0):
    """Sentences whose translations are about three times as long and keep their last mark."""
    rng = random.Random(seed)
    pairs = []
    for _ in range(count):
        length, mark = rng.randint(6, 40), rng.choices([0, 1], [5, 1])[0]
        source = "".join(rng.choices("山水火木金土日月", k=length)) + "。？"[mark]
        pairs.append((source, "".join(rng.choices("abcdefg", k=int(length * rng.gauss(3, 0.4)))) + ".?"[mark]))
    return pairs


@pytest.fixture
def corpus_of(tmp_path):
    def save(pairs, name="pairs.tsv"):
        (tmp_path / name).write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
        return read_pairs(tmp_path / name)

    return save


def found(report):
    return {finding.name: [place.line for place in finding.examples] for finding in report.findings if finding.count}


def test_each_planted_fault_is_found_at_its_line_and_nothing_else(corpus_of):
    pairs = invented_pairs(300)
    pairs[9] = (pairs[9][0], "")
    pairs[19] = (pairs[2][0], pairs[2][1].upper())
    pairs[29] = ("Okay", "OKAY")
    pairs[39] = ("山" * 40, "Yes.")
    pairs[49] = ("山" * 400, "a" * 1_200)
    pairs[59] = ("山水\t火", "abc")
    report = check_corpus(corpus_of(pairs), corpus_of([(" ".join(pairs[69][0]), "other")], "valid.tsv"))
    assert report.pairs == 298
    assert found(report) == {
        "empty_sides": [10],
        "duplicates": [20],
        "untranslated": [30],
        "length_ratio": [40],
        "overlong": [50],
        "unreadable_rows": [60],
        "validation_overlap": [70],
    }


def test_lengths_are_those_of_the_pairs(corpus_of):
    lengths = check_corpus(corpus_of([("q" * length, "z" * length) for length in range(1, 101)])).source_lengths
    assert (lengths.min, lengths.median, lengths.p90, lengths.p99, lengths.max) == (1, 50, 90, 99, 100)
    assert list(lengths.histogram.values()) == [10, 15, 25, 50, 0, 0, 0, 0]


@pytest.mark.parametrize("order", [list, lambda pairs: sorted(pairs, key=lambda pair: len(pair[0]))])
@pytest.mark.parametrize(("lost", "note"), [(1, "1 row up"), (3, "3 rows up")])
def test_a_lost_line_is_located_even_in_a_corpus_sorted_by_length(corpus_of, order, lost, note):
    pairs = order(invented_pairs(3_000))
    assert found(check_corpus(corpus_of(pairs))) == {}
    sources, targets = map(list, zip(*pairs, strict=True))
    del targets[1_500 : 1_500 + lost]
    report = check_corpus(corpus_of(zip(sources, targets, strict=False)))
    (place,) = next(finding.examples for finding in report.findings if finding.name == "alignment_shift")
    assert abs(place.line - 1_500) <= 30
    assert note in place.note


def test_a_shift_of_many_lines_is_found(corpus_of):
    sources, targets = map(list, zip(*invented_pairs(3_100), strict=True))
    del targets[1_500:1_600]
    assert found(check_corpus(corpus_of(zip(sources, targets, strict=False))))["alignment_shift"] == [1_501]


@pytest.mark.parametrize("count", [1, 20, 2_000])
def test_templates_raise_no_alarm(corpus_of, count):
    report = check_corpus(corpus_of([(f"Room {number}.", f"Zimmer {number}.") for number in range(count)]))
    assert report.as_lines()[-1] == "No problems found."


def test_places_name_the_right_one_of_several_files(corpus_of):
    pairs = invented_pairs(5)
    report = check_corpus(corpus_of(pairs, "a.tsv") + corpus_of([("别的", "other"), pairs[0]], "b.tsv"))
    (place,) = next(finding.examples for finding in report.findings if finding.name == "duplicates")
    assert str(place).endswith("b.tsv:2")
