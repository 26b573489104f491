import json

import pytest

from keras_transformer.data.corpus import read_pairs
from keras_transformer.errors import DataError


@pytest.fixture(params=["csv", "jsonl"])
def corpus(request, tmp_path):
    def save(header, row, **options):
        fields = dict(zip(header.split(","), row.split(","), strict=True))
        text = f"{header}\n{row}\n" if request.param == "csv" else json.dumps(fields)
        (path := tmp_path / f"pairs.{request.param}").write_text(text, encoding="utf-8")
        return read_pairs(path, **options)

    return save


@pytest.mark.parametrize(
    ("header", "row", "languages"),
    [
        ("source_lang,target_lang,sentence1,sentence2", "en,de,Hello,Hallo", None),
        ("source_language,target_language,en,de", "en,de,Hello,Hallo", ("en", "de")),
        ("sourceLanguage,targetLanguage,sourceText,targetText", "English,German,Hello,Hallo", None),
        ("src_lang,tgt_lang,src,tgt", "en,de,Hello,Hallo", None),
        ("from_lang,to_lang,en,de", "en,de,Hello,Hallo", ("en", "de")),
        ("source_lang,target_lang,left,right", "en,de,Hello,Hallo", None),
        ("sl,tl,source,target", "en,de,Hello,Hallo", None),
        ("source_id,target_id,en,de", "a1,b1,Hello,Hallo", ("en", "de")),
        ("id,src,tgt", "1,Hello,Hallo", None),
        ("id,en,de", "greeting,Hello,Hallo", ("en", "de")),
        ("src,tgt,score", "Hello,Hallo,0.9", None),
        ("tgt_de,src_en", "Hallo,Hello", ("en", "de")),
        ("source,target,translator", "Hello,Hallo,Bob", None),
        ("id,text,translation,note", "1,Hello,Hallo,formal", None),
        ("en,id", "Hello,Hallo", ("en", "id")),
    ],
)
def test_metadata_is_never_taken_for_the_text(corpus, header, row, languages):
    found = corpus(header, row)
    assert list(found.with_notes_to(print)) == [("Hello", "Hallo")]
    assert found.languages == languages


@pytest.mark.parametrize(
    ("header", "row", "columns"),
    [
        ("source,text,translation", "web,Hello,Hallo", "text,translation"),
        ("source,body,translation", "web,Hello,Hallo", "body,translation"),
        ("id,source,en,de,reference", "1,web,Hello,Hallo,page 3", "en,de"),
        ("source,en,de", "Bonjour,Hello,Hallo", "en,de"),
        ("id,en,de", "Apa kabar,Hello,Hallo", "en,de"),
        ("source_language,target_language,de,en", "en,de,Hallo,Hello", "en,de"),
        ("source_language,target_language", "Hello,Hallo", "1,2"),
    ],
)
def test_a_file_with_two_readings_needs_its_columns_named(corpus, header, row, columns):
    with pytest.raises(DataError, match="--columns"):
        list(corpus(header, row))
    assert list(corpus(header, row, columns=columns)) == [("Hello", "Hallo")]


@pytest.mark.parametrize(
    ("header", "row"), [("id,text", "1,Hello"), ("text,lang", "Hello,en"), ("source,text", "web,Hi")]
)
def test_text_in_one_language_is_not_paired_with_its_metadata(corpus, header, row):
    with pytest.raises(DataError, match="--columns"):
        list(corpus(header, row))
