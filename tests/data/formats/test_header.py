import pytest

from keras_transformer.errors import DataError

PAIRS = [("a cat", "eine Katze"), ("a dog", "ein Hund")]
BODY = "".join(f"{source}\t{target}\n" for source, target in PAIRS)


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("header", ["en\tde", "English\tGerman", "src\ttgt", "sentence1\tsentence2"])
@pytest.mark.parametrize("columns", [None, "1,2"])
def test_a_strong_header_is_found_below_a_title_of_several_cells(read, separator, header, columns):
    text = f"Exported by Bob\t 3 May\n{header}\n{BODY}".replace("\t", separator)
    assert read("pairs.txt", text, columns=columns) == (PAIRS, {1: "above the header"})


def test_a_sentence_that_lists_languages_is_not_a_header(read):
    pairs = [("Yes, sir", "Ja, Herr"), ("I speak Thai, French, German, Greek", "Ich spreche viel"), ("No, sir", "Nein")]
    assert read("pairs.txt", "".join(f"{source}\t{target}\n" for source, target in pairs)) == (pairs, {})


def test_language_codes_on_every_row_are_not_a_header(read):
    text = "".join(f"en\tde\t{source}\t{target}\n" for source, target in PAIRS)
    assert read("pairs.tsv", text, columns="3,4") == (PAIRS, {})


@pytest.mark.parametrize("later", ["EN\tDE", " en \tde", "English\tGerman", "en-US\tde-DE", "source\ttarget"])
@pytest.mark.parametrize("first", ["en\tde\n", ""])
def test_a_later_header_is_left_out_and_reported(read, first, later):
    pairs, skipped = read("pairs.tsv", f"{first}{BODY * 4}{later}\n{BODY}")
    assert pairs == PAIRS * 5
    assert [("header" in reason) for reason in skipped.values()] == [True]


@pytest.mark.parametrize(
    ("first", "later", "columns"),
    [
        ("en\tde", "de\ten", None),
        ("en\tde", "DE\tEN", "en,de"),
        ("en\tde", "German\tEnglish", "1,2"),
        ("en\tde", "en\tfr", None),
        ("it\tes", "es\tit", "it,es"),
        ("source\ttarget", "tgt\tsrc", None),
        ("left\tright", "Right\tLeft", "left,right"),
        ("en\tde\tnote", "note\ten\tde", None),
    ],
)
def test_a_later_header_that_changes_the_columns_is_refused(read, first, later, columns):
    with pytest.raises(DataError, match=r"line 4: a second header.*--columns"):
        read("pairs.tsv", f"{first}\n{BODY}{later}\n{BODY}", columns=columns)


def test_words_that_resemble_names_are_pairs_below_a_header(read):
    words = [("it", "es"), ("Translation", "Original"), ("English", "Englisch"), ("de", "de"), ("may", "fin")]
    assert read("words.tsv", "en\tde\n" + "".join(f"{source}\t{target}\n" for source, target in words)) == (words, {})


def test_a_doubtful_row_at_the_top_gives_a_warning_whichever_way_it_is_read(read):
    with pytest.warns(UserWarning, match="line 1 is taken as the header; columns it, es. If it is a pair"):
        assert read("words.tsv", f"it\tes\n{BODY}") == (PAIRS, {})
    with pytest.warns(UserWarning, match=r"line 3 \(it, es\) is taken as a pair"):
        assert read("words.tsv", f"{BODY}it\tes\n") == ([*PAIRS, ("it", "es")], {})


def test_a_doubtful_header_never_reverses_a_file_unasked(read):
    text = f"Translation\tOriginal\n{BODY}"
    with pytest.raises(DataError, match="--columns Original,Translation"):
        read("words.tsv", text)
    assert read("words.tsv", text, columns="Original,Translation") == ([pair[::-1] for pair in PAIRS], {})


@pytest.mark.parametrize("below", [[], [("house", "Haus")]])
def test_codes_that_are_words_too_need_the_flag_above_a_list_of_words(read, below):
    text = "".join(f"{source},{target}\n" for source, target in [("it", "es"), *below])
    with pytest.raises(DataError, match=r"--header yes.*--header no"):
        read("words.csv", text)
    assert read("words.csv", text, header="no") == ([("it", "es"), *below], {})
