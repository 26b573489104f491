import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from babel import Locale
from document_cases import SYNTAX, shouted, source_of, translate

STRINGS = r"""<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <!-- keep -->
    <string name="app" translatable="false">keep</string>
    <string name="alias">@string/app</string>
    <string name="plain">«hello»</string>
    <item name="typed" type="string">«item»</item>
    <string name="styled">«don»\'«t» <b>«go»</b>, %1$s\n«ask» <xliff:g id="name">keep</xliff:g></string>
    <string-array name="sizes"><item>«small»</item><item>@string/app</item></string-array>
    <integer-array name="numbers"><item>1</item></integer-array>
    <plurals name="songs">
        <item quantity="one">%d «song»</item>
        <item quantity="other">%d «songs»</item>
    </plurals>
</resources>
"""


def test_only_the_text_changes():
    assert translate("android", source_of(STRINGS), language="de") == shouted(STRINGS)
    assert translate("android", source_of(STRINGS), str, "de") == source_of(STRINGS)


@pytest.mark.parametrize("language", ["ru", "ar"])
def test_plurals_get_the_quantities_of_the_new_language(language):
    plurals = ElementTree.fromstring(translate("android", source_of(STRINGS), language=language)).find("plurals")
    expected = dict.fromkeys({*Locale(language).plural_form.tags, "other"}, "%d SONGS") | {"one": "%d SONG"}
    assert sorted((item.get("quantity"), item.text) for item in plurals) == sorted(expected.items())


@pytest.mark.skipif(not shutil.which("aapt2"), reason="needs aapt2")
@pytest.mark.parametrize("start", ["@", "?", "1% ", '"'])
def test_aapt2_compiles_what_the_model_wrote(tmp_path, start):
    def aapt2(*arguments):
        return subprocess.run(["aapt2", *arguments], cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    (tmp_path / "values").mkdir()
    text = translate("android", source_of(STRINGS), lambda text: f"{start}{text}  {SYNTAX}", "ru")
    (tmp_path / "values/strings.xml").write_text(text, encoding="utf-8")
    (tmp_path / "AndroidManifest.xml").write_text('<manifest package="a.b"/>')
    aapt2("compile", "values/strings.xml", "-o", ".")
    aapt2("link", "values_strings.arsc.flat", "--manifest", "AndroidManifest.xml", "-o", "a.apk")
    assert f'"{start}hello  {SYNTAX}"' in aapt2("dump", "resources", "a.apk")
