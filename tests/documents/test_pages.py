"""HTML and Markdown. Other parsers than ours read the results."""

import lxml.html
import pytest
from document_cases import SYNTAX, read, shouted, source_of, translate
from markdown_it import MarkdownIt

HTML = [
    '<p id="intro">«see» <a href="a.html?x=1&amp;y=2">«the» <b>«big»</b> «map»</a> «now».</p>',
    "<p>«run» <code>make all</code> «or» <kbd>tab</kbd></p><pre>keep\n <b>this</b></pre>«after»",
    "<script>if (a < b) say('<p>keep</p>')</script><style>p { color: red }</style><!-- keep -->«text»",
    '<div translate="no">keep <p>keep</p> <span translate="yes">«but this»</span></div>«more»',
    '<p>«buy» <span class="a notranslate">acme <span>pro</span></span> «today»</p>',
    '<img src="cat.png" alt="«a cat»"><input type="submit" value="«send»"><input name="a" value="keep">',
    '<meta name="description" content="«a page»"><meta name="viewport" content="width=device-width">',
    "<ul><li>«one» <code>never closed<li>«two»</ul><select><option value=r>«red»<option>«green»</select>",
    "<p>«hello» {{ user.name }}{% if a %} «again»{% endif %} «at» https://example.com/a?b=c&d</p>",
    '<p><% if (a > b) { %>«hello» <%= user.name %><% } %> <img alt="<%= photo.title %>"></p>',
]
MARKDOWN = [
    "---\ntitle: keep\n---\n# «head» {#keep}\n\n«text»\n\n---\n«between rules»\n---\n",
    "«a» *«b»* **«c»** ~~«d»~~ `keep` [«e»](keep.md 'keep') <https://keep.org> $keep$ «f»[^n]\n\n[^n]: «note»\n",
    "```python\nkeep\n```\n\n    keep\n\n<!-- keep -->\n\n> - [ ] «task»\n> - «one»  \n>   «two»\n",
    "| «a» | «b» |\n|---|:-:|\n| «c» `d` | é «u» |\n",
    "[![«build»](badge.svg)](https://ci.example) [![«size»][icon]][page] «text»\n\n[icon]: a.svg\n[page]: b.html\n",
    '<div translate="no">\n\nkeep\n\n</div>\n\n<details><summary>«more»</summary>\n\n«body» <code>keep\n',
    '!!! note "keep"\n    «body»\n\n«see» [[Wiki page]] «and» [name][resolved.elsewhere]\n',
]
CASES = [*(("html", case) for case in HTML), *(("markdown", case) for case in MARKDOWN)]


def parsed(format, text):
    html = MarkdownIt("commonmark").enable("table").render(text) if format == "markdown" else text
    return lxml.html.fromstring(f"<div>{html}</div>")


@pytest.mark.parametrize(("format", "marked"), CASES)
def test_only_the_text_changes(format, marked):
    assert translate(format, source_of(marked)) == shouted(marked)
    assert translate(format, source_of(marked), str) == source_of(marked)


@pytest.mark.parametrize("start", ["", "# ", "- ", "1. ", "> ", "    ", "<div>", "```"])
@pytest.mark.parametrize(
    ("format", "source"),
    [
        ("html", '<p>one <a href="x">two</a> <img alt="three"></p>'),
        ("markdown", "one *two* [three](x) ![four](y)\n"),
        ("markdown", "one\n---\n\n## two\n\n- three\n"),
        ("markdown", "one | two\n--|--\nthree | four\n"),
    ],
)
def test_a_models_output_never_becomes_markup(format, source, start):
    before = parsed(format, source)
    after = parsed(format, translate(format, source, lambda text: f"{start}{text} {SYNTAX}"))
    assert [(e.tag, e.keys()) for e in after.iter()] == [(e.tag, e.keys()) for e in before.iter()]
    assert SYNTAX in after.text_content()


def test_an_exclamation_mark_makes_no_image_of_a_link():
    text = translate("markdown", "see [it][a]\n\n[a]: b\n", lambda text: text.replace("see ", "Look!"))
    assert [element.tag for element in parsed("markdown", text).find("p")] == ["a"]


def test_emphasis_survives_neighbours_that_would_undo_its_stars():
    text = translate("markdown", "a *b* c", lambda _: "x<g1>(y)</g1>z")
    assert parsed("markdown", text).findtext(".//em") == "(y)"


def test_a_link_that_is_its_own_reference_keeps_its_target():
    link = parsed("markdown", translate("markdown", "[home]\n\n[home]: a.html\n", lambda _: "Start")).find(".//a")
    assert (link.text, link.get("href")) == ("Start", "a.html")


@pytest.mark.parametrize(
    ("format", "source"),
    [("html", "<p>A long\n   <b>wrapped\n</b>line.</p>"), ("markdown", "> A long\n> **wrapped**\nline.")],
)
def test_a_wrapped_sentence_is_one_text(format, source):
    (text,) = read(format, source).texts()
    assert text.replace("<g1>", "").replace("</g1>", "") == "A long wrapped line."


def test_markup_moves_with_its_words():
    swapped = translate("html", "<p>a <b>red</b> <i>car</i></p>", lambda _: "une <g2>voiture</g2> <g1>rouge</g1>")
    assert swapped == "<p>une <i>voiture</i> <b>rouge</b></p>"


@pytest.mark.parametrize("answer", ["", "no tags", "<g1>a</g1> <g1>b</g1>", "</g1>a<g1>"])
def test_a_translation_that_breaks_the_markup_keeps_its_source_and_is_named(answer):
    text, refusals = read("html", "<p>one</p>\n<p>a <b>b</b></p>").translated(lambda t: answer if "<" in t else "ONE")
    assert text == "<p>ONE</p>\n<p>a <b>b</b></p>"
    assert [refusal.line for refusal in refusals] == [2]


@pytest.mark.parametrize("head", ["", "<head>", '<head><meta charset="iso-8859-1">'])
def test_a_page_names_its_new_language_and_encoding(head):
    text = translate("html", f'<html lang="en">{head}<title>size</title>', lambda _: "Größe", language="deu")
    page = lxml.html.document_fromstring(text.encode())
    assert (page.get("lang"), page.findtext(".//title")) == ("de", "Größe")
