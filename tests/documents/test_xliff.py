from xml.etree import ElementTree

import pytest
from document_cases import SYNTAX, read, shouted, source_of, translate

from keras_transformer.documents import xliff

VERSION_1 = '<xliff version="1.2"><file source-language="en"><body>{}</body></file></xliff>'
VERSION_2 = '<xliff version="2.0" srcLang="en"><file id="f"><unit id="u">{}</unit></file></xliff>'


def unit(source, rest="", attributes=""):
    return VERSION_1.format(f'<trans-unit id="1"{attributes}><source>{source}</source>{rest}</trans-unit>')


def segment(source, rest="", attributes=""):
    return VERSION_2.format(f"<segment{attributes}><source>{source}</source>{rest}</segment>")


def target(text):
    return text.partition("<target")[2].partition(">")[2].partition("</target>")[0]


@pytest.mark.parametrize(
    ("make", "marked"),
    [
        (unit, '«a» <g id="1">«b»</g> <x id="2"/> <ph id="3">keep</ph> <mrk mtype="protected">keep</mrk> %s'),
        (unit, '<bpt id="1">&lt;b&gt;</bpt>«bold»<ept id="1">&lt;/b&gt;</ept> «text»'),
        (segment, '«a» <pc id="1">«b»</pc> <ph id="2"/> <mrk id="m" translate="no">keep</mrk>'),
        (segment, '«a» <sm id="m" translate="no"/>keep<em startRef="m"/> «b»'),
        (unit, "{n, plural, offset:1 =0 {«none»} one {# «file of» {owner}} other {# «files»}}"),
        (unit, "{g, select, male {{n, plural, one {«his»} other {«all his»}}} other {«theirs»}}"),
    ],
)
def test_the_target_has_the_sources_codes(make, marked):
    text = translate("xliff", make(source_of(marked)))
    assert target(text) == shouted(marked)
    assert f"<source>{source_of(marked)}</source>" in text


def test_new_targets_are_marked_for_review_and_the_language_is_named():
    first, second = (ElementTree.fromstring(translate("xliff", make("a"), language="de")) for make in (unit, segment))
    assert first.find(".//target").get("state") == "needs-review-translation"
    assert second.find(".//segment").get("subState") == "mt:needs-review"
    assert first.find("file").get("target-language") == second.get("trgLang") == "de"


@pytest.mark.parametrize(
    "source",
    [
        unit("a", "<target>Theirs</target>"),
        unit("a", '<target state="new">Their draft</target>'),
        unit("a", attributes=' translate="no"'),
        segment("a", "<target>Theirs</target>"),
        segment("a").replace('id="u"', 'id="u" translate="no"'),
    ],
)
def test_translated_and_locked_units_stay(source):
    assert translate("xliff", source, language="de") == source


@pytest.mark.parametrize("empty", ["<target/>", "<target> </target>", '<target state="new">a</target>'])
def test_an_empty_or_copied_target_is_filled(empty):
    assert [e.text for e in ElementTree.fromstring(translate("xliff", unit("a", empty))).iter("target")] == ["A"]


@pytest.mark.parametrize("make", [unit, segment])
def test_a_models_output_is_text(make):
    assert ElementTree.fromstring(translate("xliff", make("a"), lambda _: SYNTAX)).findtext(".//target") == SYNTAX


@pytest.mark.parametrize(
    ("message", "answer"),
    [("You have {n, plural, one {a cat} other {cats}}.", "x"), ("{n, plural, other {cats}}", "}")],
)
def test_a_choice_that_would_break_is_refused(message, answer):
    text, refusals = read("xliff", unit(message)).translated(lambda text: text + answer)
    assert text == unit(message)
    assert "ICU" in refusals[0].reason


def test_an_apostrophe_does_not_quote_an_argument_of_a_choice():
    text = translate("xliff", unit("{n, plural, other {of {name}}}"), lambda _: "d'{1}")
    assert target(text) == "{n, plural, other {d’{name}}}"


@pytest.mark.parametrize("make", [unit, segment])
def test_a_corpus_gets_no_drafts(make):
    assert list(xliff.pairs(make("a", "<target>b</target>").encode(), "f")) == [(1, "a", "b")]
    assert list(xliff.pairs(translate("xliff", make("a")).encode(), "f")) == [(1, "a", "")]
