"""The stage around models that are functions. The default one translates into capitals."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from real_text import SPANS, any_texts, texts_with_spans

from keras_transformer.errors import SettingsError
from keras_transformer.runtime.results import Status
from keras_transformer.text.stage.arrays import NumpyArrays
from keras_transformer.text.stage.dictionary import as_rows, as_texts
from keras_transformer.text.stage.glossary import NO_GLOSSARY
from keras_transformer.text.stage.patterns import DIGITS, KINDS
from keras_transformer.text.stage.program import TextStage, Translations
from keras_transformer.text.tokenizer import Tokenizer


def asked(staged, text, **options):
    """Return the sentences that reach a model which copies them."""
    sentences = []
    staged(text, lambda sentence: sentences.append(sentence) or sentence, **options)
    return sentences


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("  One. Two?\r\n\r\n\tThree ", ["One.", "Two?", "Three"]),
        ("1. One\n- two\n• three\n## Four\n> five\n(a) six", ["One", "two", "three", "Four", "five", "six"]),
        ("A. One\nB. Two\n\nI. Three\nII. Four", ["One", "Two", "Three", "Four"]),
        ("A. Smith left.\nWe stayed.", ["A. Smith left.", "We stayed."]),
        ("Thanks :)\nSorry:-( 😀", ["Thanks", "Sorry"]),
        ("“One. Two.”", ["One.", "Two."]),
        ('He said "stop" twice.', ['He said "stop" twice.']),
        ("<i>One.</i> 😀", ["One."]),
        ("<p>One</p><p>two<br>three</p>", ["One", "two", "three"]),
        ("Put `<pre>` first and `</pre>` last.", ["Put X1 first and X2 last."]),
        ("100% sure that a < b", ["100% sure that a < b"]),
        ("Hi {name}, see <b>this</b> now.", ["Hi X1, see [1] this [2] now."]),
        ("Name\tAge\na)\tone", ["Name", "Age", "one"]),
        (r"One\nTwo in C:\new", ["One", r"Two in C:\new"]),
        ("See [this](a_(b).md) and [2] now.", ["See [1] this [2] and [2] now.", "See (1) this (2) and [2] now."]),
        ("One\n```\ncode. More\n```\ntwo", ["One", "two"]),
    ],
)
def test_the_model_gets_bare_sentences_and_the_layout_stays(staged, text, sentences):
    assert asked(staged, text) == sentences
    assert staged(text, lambda sentence: sentence).text == text


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("这本书有4827页。", "这本书有X1页。"),
        ("Pay 1,200.50, or call 138-1234-5678.", "Pay X1, or call X2."),
        ("号码:100200", "号码:X1"),
        ("要100到200元，有300多人。", "要X1到X2元，有X3多人。"),
        *((text, text) for text in ("我有25个。", "1990年有300万人。", "Take A380 at 7:30 to the 100th.")),
        *((text, text) for text in ("1990 年有 300 万人。", "有100多万人。", "要100到200万元。")),
    ],
)
def test_long_numbers_are_protected_only_on_request(staged, text, sentence):
    assert asked(staged, text, protect=(*KINDS, DIGITS)) == [sentence]
    assert staged(text, lambda sentence: sentence, protect=(*KINDS, DIGITS)).text == text
    assert asked(staged, text) == [text]


@pytest.mark.parametrize("text", ["", " \n", "-", "***", "2031", "€59.90", "00:01:02,500 --> 00:01:04,000", *SPANS])
def test_a_segment_with_nothing_to_translate_is_copied(staged, text):
    assert staged(text, lambda sentence: "Fish is falling.") == (text, 0, Status.OK)


@pytest.mark.parametrize(
    "block",
    [
        "```js\nlet a = `one`, b = ``;\n```",
        "````md\n```\nsome code\n```\n````",
        "<pre class='a'><code>some code</code></pre>",
        "<SCRIPT>if (a < b) write('<span>some code</span>');</SCRIPT>",
        "<style>\nbody { color: red }\n</style>",
        '<code class="a">some <b>code</b></code>',
    ],
)
def test_each_block_of_code_is_copied_and_the_text_between_them_is_not(staged, block):
    assert staged(f"one\n{block}\ntwo\n{block}\nthree").text == f"ONE\n{block}\nTWO\n{block}\nTHREE"


@pytest.mark.parametrize(
    "span",
    [
        *["example.com.au", "example.com?a=b", "example.com#top", "bit.ly/3xYz", "192.0.2.1:8080/admin"],
        *["https://example.org/{id}/edit", "<https://example.org/a>", "<info@example.net>"],
        *["<a href=/find?a=b>", "<color=red>", "<?php echo $a->b; ?>", "${user.name()}", "%#@files@"],
    ],
)
def test_no_part_of_a_span_reaches_the_model(staged, span):
    assert asked(staged, f"see {span} now") in (["see X1 now"], ["see [1] now"])
    assert staged(f"see {span} now").text == f"SEE {span} NOW"


def test_only_the_chosen_kinds_are_protected(staged):
    text = "14/05/1990\n{a} at www.b.com"
    assert asked(staged, text, protect="none") == ["14/05/1990", "{a} at www.b.com"]
    assert asked(staged, text, protect="URL, number") == ["{a} at X1"]
    with pytest.raises(SettingsError, match="'urls' cannot be protected"):
        staged(text, protect="urls")


def test_sentences_get_the_spaces_of_the_target_s_script(staged):
    assert staged("一。二。", {"一。": "One.", "二。": "Two."}.get).text == "One. Two."
    assert staged("One. Two.", {"One.": "一。", "Two.": "二。"}.get).text == "一。二。"


def test_scores_add_up_and_one_refused_sentence_empties_the_text(staged):
    assert staged("One. Two.\nThree.") == ("ONE. TWO.\nTHREE.", -3, Status.OK)
    assert staged("One. Two.", {"One.": "Eins."}.get) == ("", 0, Status.TOO_LONG)


def test_a_sentence_that_is_too_long_is_cut_at_its_clauses(staged):
    text = "when it rains, we stay in; when it stops, we go out."
    assert staged(text, lambda part: part.upper() if len(part) < 20 else None) == (text.upper(), -4, Status.OK)


@pytest.mark.parametrize("mark", "，,;—")
def test_chinese_clauses_need_no_space_between_them(staged, mark):
    model = {f"下雨了{mark}": "It rains,", "我们回家。": "we go home."}.get
    assert staged(f"下雨了{mark}我们回家。", model).text == "It rains, we go home."


def test_a_span_follows_its_marker(staged):
    model = {"X1 gave X2 a [1] red [2] book.": "Ein [1] rotes [2] Buch bekam X2 von X1."}.get
    assert staged("%1$s gave {b} a <b>red</b> book.", model).text == "Ein <b>rotes</b> Buch bekam {b} von %1$s."


def test_placeholders_that_take_their_arguments_in_turn_keep_their_order(staged):
    found = staged("%s has %d cats", lambda sentence: " ".join(reversed(sentence.split()))).text
    assert re.findall("%.", found) == ["%s", "%d"]


def test_text_that_looks_like_a_marker_stays_text(staged):
    found = staged("The X1 of {name} in [1] is <b>fast</b> too", lambda sentence: sentence.replace("fast", "quick"))
    assert found.text == "The X1 of {name} in [1] is <b>quick</b> too"


def careless_model(seed):
    """It shuffles, loses and repeats words, and makes markers up."""

    def translate(sentence):
        draw = random.Random(f"{seed}{sentence}")
        words = [word for word in sentence.split() for _ in range(draw.choice([0, 1, 1, 1, 1, 1, 1, 2]))]
        words += draw.sample(["X1", "[2]", "Tom", "20", "word"], draw.choice([0, 0, 1]))
        return " ".join(draw.sample(words, len(words)) if draw.random() < 0.5 else words)

    return translate


@settings(max_examples=300)
@given(texts_with_spans(), st.integers(0, 99))
def test_whatever_the_model_does_each_span_comes_out_once_and_tags_stay_nested(staged, example, seed):
    text, spans = example
    found = staged(text, careless_model(seed)).text
    assert [found.count(span) for span in spans] == [1] * len(spans)
    assert re.findall(r"\r|\n", found) == re.findall(r"\r|\n", text)
    opened = []
    for closes, name in re.findall(r"<(/?)(b|a|g1)[ >]", found):
        assert opened.pop() == name if closes else not opened.append(name)


@settings(max_examples=300)
@given(any_texts)
def test_a_model_that_copies_loses_no_character(staged, text):
    found = staged(text, lambda sentence: sentence)
    assert found.status == Status.OK
    assert sorted(re.sub(r"[\s\xad]", "", found.text)) == sorted(re.sub(r"[\s\xad]", "", text))


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*"aI猫1 ,;'-:.?。，", "11"]), max_size=8).map(lambda parts: "a" + "".join(parts)),
    st.sampled_from([KINDS, (*KINDS, DIGITS)]),
)
def test_the_whole_stage_would_pass_a_plain_sentence_on_as_it_is(text, kinds):
    stage, xp, requests = TextStage(kinds, NO_GLOSSARY, NO_GLOSSARY, False), NumpyArrays(), []

    def model(sentences):
        requests.extend(as_texts(sentences.text))
        return Translations(sentences.text, xp.full(len(sentences.owners), 0.0), xp.full(len(sentences.owners), 0))

    stage.translate(xp, as_rows([text]), model)
    assert requests == [text] or stage.unusual(xp, as_rows([text])).any()


def test_characters_take_a_form_that_the_vocabulary_has(staged):
    forms = Tokenizer.train(["Tom has 3 cafés，or ４"] * 5).character_forms
    text = "Ｔｏｍ ha\xads\u200e ３ cafe\u0301s，or ４ ｚ"
    expected = ["Tom has 3 cafés，or ４ ｚ"]
    assert asked(staged, text, forms=forms.of_text(text)) == expected
    assert asked(staged, text, forms=forms.of_all_characters()) == expected
