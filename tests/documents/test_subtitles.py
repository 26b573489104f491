import html

import pytest
from document_cases import SYNTAX, read, shouted, source_of, translate


def srt(*texts):
    return "\n".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n" for n, text in enumerate(texts, 1))


def cue_texts(text):
    return [block.split("\n", 2)[2] for block in text.strip().split("\n\n")]


VTT = """WEBVTT keep
Kind: captions

NOTE keep
keep

STYLE
::cue { color: red }

keep this id
00:01.000 --> 00:02.000 align:start
<v Bob>«hello» &amp; <c.loud>«bye»</c></v>

00:02.000 --> 00:03.000
«so»<00:02.500> «we go»
"""


@pytest.mark.parametrize(
    ("format", "marked"), [("srt", srt("- «hello.»\n- «yes.»", "{\\an8}<i>«far away»</i>", "42", "")), ("vtt", VTT)]
)
def test_only_the_text_changes(format, marked):
    assert translate(format, source_of(marked)) == shouted(marked)
    assert translate(format, source_of(marked), str) == source_of(marked)


def test_a_sentence_over_lines_and_cues_is_translated_whole_and_shared_out_again():
    source = srt("One two\nthree four", "five six.", "Seven.")
    assert list(read("srt", source).texts()) == ["One two three four five six.", "Seven."]
    assert cue_texts(translate("srt", source)) == ["ONE TWO\nTHREE FOUR", "FIVE SIX.", "SEVEN."]


def test_no_cue_is_left_empty_by_a_short_translation():
    assert cue_texts(translate("srt", srt("Thank you", "very much."), lambda _: "Danke.")) == ["Danke.", "Danke."]


def test_an_arrow_in_the_text_is_no_timing():
    assert list(read("srt", srt("Paris --> Rome")).texts()) == ["Paris --> Rome"]


def test_a_models_output_becomes_no_tag_and_no_cue():
    answer = f"{SYNTAX}\n\n2\n00:00:05,000 --> 00:00:06,000\n{{\\an8}}"
    (text,) = cue_texts(translate("srt", srt("Hello."), lambda _: answer))
    assert not any(syntax in text for syntax in ("<b>", "-->", "{\\", "\n"))
    (text,) = translate("vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nHello.\n", lambda _: SYNTAX).splitlines()[3:]
    assert html.unescape(text) == SYNTAX
    assert not {"<", ">"} & set(text)


def test_an_abbreviation_at_the_end_of_a_line_ends_no_sentence():
    source = srt("We met Mr.\nSmith and Dr.", "Jones.\nThey left.")
    assert list(read("srt", source).texts()) == ["We met Mr. Smith and Dr. Jones.", "They left."]
