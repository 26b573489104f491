import pytest

from keras_transformer.errors import DataError

PAIRS = [("a cat", "un chat"), ("None", "NA"), ("a dog", "un chien")]
BODY = "".join(f"{source}\t{target}\n" for source, target in PAIRS)


@pytest.mark.parametrize("separator", ["\t", ",", ";", "|", " ||| "])
@pytest.mark.parametrize(
    "top",
    [
        "",
        "en\tfr\n",
        " EN-us \tfr_FR\n",
        "eng_Latn\tfra_Latn\n",
        "English\tFrançais\n",
        "English (US)\tFrench sentence\n",
        "source_text\ttarget_text\n",
        "sentence1\tsentence2\n",
        "My phrases\n\nen\tfr\n",
        "My phrases\t\n\t\nen\tfr\n",
    ],
)
def test_separators_headers_and_titles_give_the_same_pairs(read, separator, top):
    assert read("pairs.txt", (top + BODY).replace("\t", separator)) == (PAIRS, {})


@pytest.mark.parametrize("first", [("No", "Ne"), ("English", "英语"), ("Hi.", "Ja."), ("to be", "so is"), ("it", "il")])
def test_a_first_pair_that_resembles_a_header_is_kept(read, first):
    assert read("pairs.tsv", "\t".join(first) + "\n" + BODY) == ([first, *PAIRS], {})


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("id,en,fr,note\n1,a cat,un chat,\n", None),
        (",en,fr\n0,a cat,un chat\n", None),
        ("target,source\nun chat,a cat\n", None),
        ("French,de,English\nun chat,Katze,a cat\n", "en,fr"),
        ("left,right\nun chat,a cat\n", "RIGHT, left"),
        ("fr,en\nun chat,a cat\n", "2,1"),
        ("sep=:\nen:fr\na cat:un chat\n", None),
        ('en, fr\n"a cat", "un chat"\n', None),
        ("a cat,un chat,,\n", None),
    ],
)
def test_columns_are_found_by_name_language_role_or_number(read, text, columns):
    assert read("pairs.csv", text, columns=columns) == ([("a cat", "un chat")], {})


@pytest.mark.parametrize(
    "pairs",
    [
        [('"Wait."', '"Attends."'), ("a cat", "un chat"), ("a dog", "un chien")],
        [('"Wait," I said.', "Attends."), ('"Go."', "Va.")],
        [('"Tea?" "Yes."', "Du thé ?"), ('a 3" nail', "un clou")],
        [("He began:", '"Once'), ("there was", "il y avait"), ("a king.", 'un roi."')],
        [('"Once there', 'was a king."'), ("a cat", "un chat")],
        [('"Never closed', "jamais"), ("a cat", "un chat")],
        [('"Yes, sir."', "Oui."), ("No, sir.", "Non.")],
    ],
)
def test_quotation_marks_in_plain_tsv_are_text(read, pairs):
    assert read("pairs.tsv", "".join(f"{source}\t{target}\n" for source, target in pairs)) == (pairs, {})


@pytest.mark.parametrize(
    ("row", "pair"),
    [
        ('"""Wait."""\tAttends.', ('"Wait."', "Attends.")),
        ('"two\nlines"\tdeux', ("two lines", "deux")),
        ('deux\t"two\n\nlines"', ("deux", "two lines")),
        ('"a\ttab"\tune', ("a tab", "une")),
        ('"Yes, sir."\tOui.', ("Yes, sir.", "Oui.")),
    ],
)
def test_a_spreadsheets_quoting_is_undone_however_late_it_starts(read, row, pair):
    assert read("pairs.tsv", BODY * 500 + row + "\n" + BODY) == ([*PAIRS * 500, pair, *PAIRS], {})


def test_commas_in_every_sentence_do_not_pass_for_the_separator(read):
    pairs = [("Yes, sir", "Oui"), ("No, sir", "Non")]
    for separator in "\t;":
        assert read("pairs.csv", "".join(f"{source}{separator}{target}\n" for source, target in pairs))[0] == pairs


@pytest.mark.parametrize(
    ("text", "columns", "reason"),
    [
        ("a\tb\nsplit\tin\ttwo\nc\td\n", None, "too many"),
        ("a\tb\nalone\nc\td\n", None, "too few"),
        ("a\tb\tcredit\nalone\tcredit\nc\td\tcredit\n", "1,2", "too few"),
        ("a\tb\tcredit\nsplit\tin\ttwo\tcredit\nc\td\tcredit\n", "1,2", "too many"),
        ("en,fr,note\nYes, sir,Oui,\na,b,\nc,d,\n", None, "too many"),
        ("en\tfr\nen\tfr\na\tb\nc\td\n", None, "repeats the header"),
    ],
)
def test_a_row_whose_cells_may_have_slid_is_reported_not_misread(read, text, columns, reason):
    pairs, skipped = read("pairs.txt", text, columns=columns)
    assert pairs == [("a", "b"), ("c", "d")]
    assert list(skipped) == [2] and reason in skipped[2]


def test_an_optional_last_column_may_be_left_off(read):
    assert read("pairs.tsv", "en\tfr\tnote\n" + BODY + "x\ty\tsure?\n") == ([*PAIRS, ("x", "y")], {})


def test_line_numbers_count_the_lines_inside_cells(read):
    assert read("pairs.csv", 'en,fr\n"a\nb",c\nd,\n')[1] == {4: "empty target"}


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("", None, "is empty"),
        ("en,fr\n", None, "no sentence pairs"),
        ("en,fr\na,b\n", "en,de", 'no column "de". Its columns are: en, fr.'),
        ("en,en,fr\na,b,c\n", "en,fr", 'more than one column "en"'),
        ("en,de,fr\na,b,c\n", None, "--columns"),
        ("a\tb\tc\n", None, "3 columns.*--columns"),
        ("a\tb\n", "1,3", "no column 3"),
        ("a\tb\n", "en,fr", "if there is no header"),
        ("Well, yes.\nNo, thanks.\nFine.\n", None, "--source and --target"),
        ("1,5;2\n3,5;4\n", None, "--separator"),
        ('en,fr\na,b\nc,"cut sho', None, "line 3: a quoted cell is not closed"),
        ('en,fr\n"stray,b\nc,d\n"e",f\n', None, "line 2: a quoted cell"),
        ('en,fr\n"say \\"hi\\"",b\n', None, "line 2: a quoted cell"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_the_fix(read, text, columns, message):
    with pytest.raises(DataError, match=message):
        read("pairs.txt", text, columns=columns)


@pytest.mark.parametrize(
    ("text", "options", "pairs"),
    [
        ("1,5;2\n3,5;4\n", {"separator": ";"}, [("1,5", "2"), ("3,5", "4")]),
        ("a cat => un chat\n", {"separator": "=>"}, [("a cat", "un chat")]),
        ('"Yes"\t"Oui"\n', {"separator": "tab", "quoting": "none"}, [('"Yes"', '"Oui"')]),
        ('"Yes"\tOui\nNo\tNon\n', {"quoting": "csv"}, [("Yes", "Oui"), ("No", "Non")]),
        ('"Never closed,jamais\n', {"quoting": "none"}, [('"Never closed', "jamais")]),
        ("en,fr\ncat,chat\n", {"header": "no"}, [("en", "fr"), ("cat", "chat")]),
        ("mine,yours\ncat,chat\n", {"header": True}, [("cat", "chat")]),
    ],
)
def test_an_option_overrules_what_the_file_suggests(read, text, options, pairs):
    assert read("pairs.txt", text, **options) == (pairs, {})


def test_a_tab_in_the_second_of_two_rows_is_not_the_separator(read):
    assert read("pairs.csv", "cat,chat\nbig\tdog,chien\n") == ([("cat", "chat"), ("big dog", "chien")], {})


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("", "{0}7\t{1}\t{0}93\t{2}"),
        ("", "eng\tfra\t{1}\t{2}"),
        ("", "{0}\teng_Latn\t{1}\tfra_Latn\t{2}\t0.9{0}"),
        ("\tmine\tyours\n", "{0}\t{1}\t{2}"),
        ("English words/sentences\tFrench words/sentences\n", "{1}\t{2}"),
    ],
    ids=["Tatoeba", "tags", "tags and scores", "pandas", "wordy header"],
)
def test_ids_scores_and_tags_are_never_the_text(read, top, row):
    text = top + "".join(row.format(number, *pair) + "\n" for number, pair in enumerate(PAIRS))
    assert read("pairs.tsv", text) == (PAIRS, {})


def test_the_advice_for_three_texts_names_columns_of_text(read):
    with pytest.raises(DataError, match="such as --columns 2,4"):
        read("pairs.tsv", "1\ta cat\t7\tun chat\teine Katze\n2\ta dog\t8\tun chien\tein Hund\n")


@pytest.mark.parametrize("odd", ["\\N", "NaN", "#N/A", "1.01E+02"])
def test_one_odd_id_does_not_make_its_column_text(read, odd):
    text = "".join(f"{id}\t{source}\t9\t{target}\n" for id, (source, target) in zip([1, odd, 3], PAIRS, strict=True))
    assert read("pairs.tsv", text) == (PAIRS, {})


def test_a_row_that_only_a_wrong_separator_splits_is_not_a_header(read):
    pairs = [("a cat", "eine Katze"), ("Yes, sir.", "Ja, mein Herr."), ("2020", "2020")]
    assert read("pairs.csv", "".join(f"{source};{target}\n" for source, target in pairs)) == (pairs, {})
    assert read("pairs.csv", "0;a | b;a | c\n1;2020;2020\n", columns="2,3")[0] == [("a | b", "a | c"), pairs[2]]


def test_a_column_named_for_a_language_is_text_though_most_of_it_is_numbers(read):
    pairs = [("1", "un"), ("2", "deux"), ("a half", "un demi")]
    assert read("pairs.csv", "en,fr,checker\n" + "".join(f"{en},{fr},Ann Lee\n" for en, fr in pairs)) == (pairs, {})
