import pytest

from keras_transformer.errors import DataError


def tmx(*units, top="", source="EN-us"):
    body = "".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{tag}"><note>no</note><seg>{text}</seg></tuv>' for tag, text in unit.items())
        + "</tu>\n"
        for unit in units
    )
    return f'{top}<tmx version="1.4"><header srclang="{source}"/><body>\n{body}</body></tmx>'


CAT = {"fr-FR": "un chat", "en_US": "a cat"}


def test_the_header_names_the_source_and_a_unit_without_a_side_is_reported(read):
    assert read("memory.xml", tmx(CAT, {"en-US": "alone"})) == ([("a cat", "un chat")], {3: "no text in fr"})


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('<bpt i="1">&lt;b></bpt>Press<ept i="1">&lt;/b></ept> it', "Press it"),
        ("Press <ph>&lt;img alt='<sub>logo</sub>'></ph> <hi>it <it pos='end'>x</it>now</hi>", "Press it now"),
        ('one<ph type="lb"/>two<ph>&lt;br/></ph>three', "one two three"),
        ('one<ph type="pb"/>two<ph type="cb"/>three<ph>&lt;br class="x"></ph>four', "one two three four"),
        ("\n  R&amp;D &#233;<![CDATA[ <b>]]>\n  lab\n", "R&D é <b> lab"),
    ],
)
def test_markup_is_dropped_and_words_are_kept(read, segment, text):
    assert read("memory.tmx", tmx({"en": segment, "fr": "x"}))[0] == [(text, "x")]


def test_more_languages_or_regions_need_a_choice(read):
    memory = tmx(CAT | {"de": "Katze", "fr-CA": "un minou"})
    assert read("memory.tmx", memory, columns="DE,fr_ca")[0] == [("Katze", "un minou")]
    for columns, message in [(None, "en-us, fr-fr, de"), ("en,fr", "fr-fr or fr-ca"), ("en,ja", "languages are: fr")]:
        with pytest.raises(DataError, match=message):
            read("memory.tmx", memory, columns=columns)


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030", "shift_jis"])
def test_the_declared_encoding_is_used_and_a_dtd_is_not_needed(read, encoding):
    top = f'<?xml version="1.0" encoding="{encoding}"?><!DOCTYPE tmx SYSTEM "absent.dtd">'
    assert read("memory.tmx", tmx({"en": "a cat", "zh": "猫"}, top=top).encode(encoding))[0] == [("a cat", "猫")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tmx({"en": "&a;", "fr": "x"}, top='<!DOCTYPE tmx [<!ENTITY a "aaa">]>'), "entity"),
        (tmx({"en": "&a;", "fr": "x"}, top='<!DOCTYPE tmx [<!ENTITY a SYSTEM "memory.tmx">]>'), "entity"),
        (tmx({"en": "&eacute;", "fr": "x"}, top='<!DOCTYPE tmx SYSTEM "absent.dtd">'), "entity"),
        (tmx(CAT, CAT).removesuffix("</body></tmx>"), "cut short"),
        (tmx(CAT, {"en": "R&D", "fr": "x"}), "line 3: not valid XML"),
        (tmx({"en": "<hi>" * 200, "fr": "x"}), "nested deeper"),
        (tmx({"en": "a" * 1_100_000, "fr": "x"}), "limit"),
        ("<tmx><!--" + "a" * 5_000_000, "limit"),
        ('<?xml version="1.0"?><xliff/>', "not a TMX"),
    ],
    ids=["internal", "external", "undefined", "cut", "ampersand", "deep", "long", "comment", "xliff"],
)
def test_entities_damage_and_excess_are_refused(read, text, message):
    with pytest.raises(DataError, match=message):
        read("memory.tmx", text)


@pytest.mark.parametrize(("wanted", "text"), [("zh-Hans", "猫"), ("zh-Hant", "貓"), ("he", "חתול")])
def test_a_language_is_found_by_its_script_or_its_former_code(read, wanted, text):
    memory = tmx({"en": "cat", "zh-CN": "猫", "zh-TW": "貓", "iw": "חתול"})
    assert read("memory.tmx", memory, columns=("en", wanted))[0] == [("cat", text)]
    assert read("memory.csv", "en,zh-CN,zh-TW,iw\ncat,猫,貓,חתול\n", columns=("en", wanted))[0] == [("cat", text)]
