"""Babel's own reader, and gettext's compiler, read the results."""

import io
import shutil
import subprocess

import pytest
from babel.messages.pofile import read_po
from document_cases import SYNTAX, read, shout, translate

from keras_transformer.documents import po

TEMPLATE = r"""# keep
msgid ""
msgstr ""
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#: main.c:1
#, c-format
msgid "Copy %s to %s\n"
msgstr ""

msgctxt "menu"
msgid "Open"
msgstr "Theirs"

#, fuzzy
msgid "Close"
msgstr "Their draft"

#, c-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

#, python-brace-format
msgid ""
"Hello {name}, use "
"--force"
msgstr ""

#~ msgid "Old"
#~ msgstr ""
"""


def messages(text):
    catalog = read_po(io.StringIO(text), abort_invalid=True)
    return {m.id if isinstance(m.id, str) else m.id[0]: (m.string, m.fuzzy) for m in catalog if m.id}


def test_old_translations_stay_and_new_ones_are_fuzzy():
    text = translate("po", TEMPLATE, language="de")
    assert messages(text) == {
        "Copy %s to %s\n": ("COPY %s TO %s\n", True),
        "Open": ("Theirs", False),
        "Close": ("Their draft", True),
        "One file": (("ONE FILE", "%d FILES"), True),
        "Hello {name}, use --force": ("HELLO {name}, USE --force", True),
    }
    assert {line for line in TEMPLATE.splitlines() if line.startswith(("# ", "#:", "#~"))} <= set(text.splitlines())
    assert translate("po", text, lambda _: "again", "de") == text


@pytest.mark.parametrize(("language", "forms"), [("ja", 1), ("ru", 3)])
def test_each_plural_form_that_serves_several_counts_shows_the_count(language, forms):
    assert messages(translate("po", TEMPLATE, language=language))["One file"][0] == ("%d FILES",) * forms


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
@pytest.mark.parametrize("language", ["de", "ja", "ru", "ar"])
def test_msgfmt_accepts_whatever_the_model_writes(language):
    text = translate("po", TEMPLATE, lambda text: f"{text} {SYNTAX} %n\n", language)
    command = ["msgfmt", "--check", "--use-fuzzy", "--output-file=-", "-"]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_format_string_prints_what_the_model_wrote():
    found = messages(translate("po", TEMPLATE, lambda text: f"{text} {SYNTAX}", "de"))
    assert found["Copy %s to %s\n"][0] % ("a", "b") == f"Copy a to b {SYNTAX}\n"
    assert found["Hello {name}, use --force"][0].format(name="a") == f"Hello a, use --force {SYNTAX}"


def test_a_message_whose_arguments_change_places_stays_untranslated():
    text, refusals = read("po", TEMPLATE).translated(lambda t: "%2s from %1s" if "Copy" in t else shout(t))
    assert messages(text)["Copy %s to %s\n"] == ("", False)
    assert [refusal.line for refusal in refusals] == [TEMPLATE.splitlines().index(r'msgid "Copy %s to %s\n"') + 1]


def test_a_catalogue_for_another_language_gets_a_warning():
    with pytest.warns(UserWarning, match='"ru".*"de"'):
        read("po", translate("po", TEMPLATE, language="ru"), "de")


def test_a_corpus_gets_no_drafts():
    content = translate("po", TEMPLATE, language="de").encode()
    assert [pair[1:] for pair in po.pairs(content, "f") if pair[2]] == [("Open", "Theirs")]
    assert po.languages(content, "f") == (None, "de")


@pytest.mark.parametrize("start", ['""\n"', '"', '"Language: de\\n'])
def test_the_declared_charset_is_found_wherever_the_header_breaks_its_lines(start):
    header = f'msgid ""\nmsgstr {start}Content-Type: text/plain; charset=ISO-8859-1\\n"\n\n'
    text = translate("po", f'{header}msgid "café"\nmsgstr ""\n'.encode("latin-1"))
    assert text == header.replace("ISO-8859-1", "UTF-8") + '#, fuzzy\nmsgid "café"\nmsgstr "CAFé"\n'
