"""Recognise language codes and names, from the Unicode CLDR as Babel ships it."""

import re
from functools import cache, lru_cache

from babel import Locale
from babel.core import get_global

from keras_transformer.errors import DataError

_TAG = re.compile(r"([a-z]{2,3})(-[a-z]{4})?(-[a-z]{2}|-\d{3})?")
_NAMES_IN = ("en", "zh", "zh_Hant", "de", "es", "fr", "it", "ja", "ko", "nl", "pt", "ru")
_OTHER_NAMES = {"英文": "en", "汉语": "zh", "漢語": "zh", "mandarin": "zh"}
_FORMER_CODES = {"iw": "he", "in": "id", "ji": "yi", "jw": "jv"}  # Java and Android still write these.


def normalize_tag(tag: str) -> str:
    """Write `EN_us` and `eng-US` as `en-us`, and `iw` as `he`."""
    language, dash, rest = tag.strip().lower().replace("_", "-").partition("-")
    return _codes().get(language, _FORMER_CODES.get(language, language)) + dash + rest


def primary_language(tag: str) -> str:
    """Return `en` for `EN-US`."""
    return normalize_tag(tag).partition("-")[0]


def language_of_code(text: str) -> str | None:
    """Return the language of a known code, which may have a script and a region."""
    match = _TAG.fullmatch(text.strip().lower().replace("_", "-"))
    return _codes().get(match[1]) if match else None


def language_of_name(text: str) -> str | None:
    """Return the code for a name such as `German`, `Deutsch` or `德语`."""
    return _names().get(text.strip().casefold())


@lru_cache(maxsize=1_000)
def tag_covers(wanted: str, tag: str) -> bool:
    """Tell whether normalised tags agree, as `en` and `en-us` or `zh-hans` and `zh-cn` do. Two regions do not."""
    (wanted_language, wanted_script, wanted_rest), (language, script, rest) = _split_tag(wanted), _split_tag(tag)
    scripts_agree = wanted_script == script or not wanted_script or not script
    return wanted_language == language and scripts_agree and (wanted_rest <= rest or not rest)


def _split_tag(tag: str) -> tuple[str, str | None, set[str]]:
    """Return the language, the script that the tag names or that its region implies, and its other parts."""
    language, *parts = tag.split("-")
    script = next((part for part in parts if len(part) == 4), None)
    if parts and not script:
        likely = get_global("likely_subtags")
        full_tag = likely.get(f"{language}_{parts[0].upper()}") or likely.get(language)
        script = full_tag and full_tag.split("_")[1].lower()
    return language, script, set(parts) - {script}


def check_direction(
    first_name: str, first: tuple[str, str] | None, second_name: str, second: tuple[str, str] | None
) -> str | None:
    """Compare two (source, target) pairs of codes, without case or region. None stands for unknown languages.

    Return a warning if they differ, and raise `DataError` if one is the reverse of the other.
    """
    if first is None or second is None:
        return None
    one, other = ([primary_language(tag) for tag in pair] for pair in (first, second))
    if one == other:
        return None
    found = f"{first_name} goes from {first[0]} to {first[1]}, but {second_name} from {second[0]} to {second[1]}."
    if one == other[::-1]:
        raise DataError(
            f"{found} Choose one direction with --columns, such as --columns {first[0]},{first[1]}, "
            "or swap the source and target files."
        )
    return f"{found} Check that this is meant."


@cache
def _codes() -> dict[str, str]:
    """Map each known code to the shortest one for its language."""
    known = map(str, Locale("en").languages)
    codes = {code: code for code in known if len(code) == 2 or code in ("yue", "fil")}
    aliases = dict(get_global("language_aliases"))
    aliases.pop("src", None)  # A code for Sardinian, but in a corpus it always means the source.
    # Of the former codes, only `iw` is not also a common word.
    return {alias: code for alias, code in aliases.items() if len(alias) == 3 and code in codes} | codes | {"iw": "he"}


@cache
def _names() -> dict[str, str]:
    names = dict(_OTHER_NAMES)
    for locale in _NAMES_IN:
        for code, name in Locale.parse(locale).languages.items():
            if code in _codes():
                names.setdefault(name.casefold(), _codes()[code])
    return names
