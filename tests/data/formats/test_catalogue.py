import pytest

from keras_transformer.data.corpus import read_pairs
from keras_transformer.errors import DataError

PO = """# A comment.
msgid ""
msgstr "Language: fr_FR\\n"

msgid "A coffee"
msgstr "Un café"

#, fuzzy
msgid "A dog"
msgstr "Un chat"
"""
XLIFF = """<?xml version="1.0"?>
<xliff version="1.2"><file source-language="en" target-language="fr-FR"><body>
<trans-unit id="1"><source>A <g id="1">coffee</g></source><target>Un <g id="1">café</g></target></trans-unit>
<trans-unit id="2"><source>A dog</source><target state="needs-review-translation">Un chat</target></trans-unit>
</body></file></xliff>
"""


@pytest.mark.parametrize(("text", "draft_line"), [(PO, 9), (XLIFF, 4)], ids=["po", "xliff"])
@pytest.mark.parametrize(("encoding", "given"), [("utf-8-sig", None), ("utf-16", None), ("cp1252", "cp1252")])
def test_reviewed_messages_are_pairs_and_drafts_are_reported(read, text, draft_line, encoding, given):
    content = text.replace("\n", "\r\n").encode(encoding)
    assert read("messages", content, encoding=given) == ([("A coffee", "Un café")], {draft_line: "empty target"})


@pytest.mark.parametrize("text", [PO, XLIFF], ids=["po", "xliff"])
@pytest.mark.parametrize("columns", ["fr,en", "target,source", "2,1"])
def test_columns_reverse_a_catalogue(read, text, columns):
    assert read("messages", text, columns=columns)[0] == [("Un café", "A coffee")]


def test_a_catalogue_tells_its_languages_and_has_no_others(tmp_path):
    (path := tmp_path / "messages.xlf").write_text(XLIFF, encoding="utf-8")
    assert read_pairs(path).languages == ("en", "fr")
    with pytest.raises(DataError, match='no column "de"'):
        list(read_pairs(path, columns="en,de"))
