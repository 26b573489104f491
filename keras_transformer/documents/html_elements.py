"""What HTML's elements mean for the text in and around them."""

from keras_transformer.documents.html_tokens import Token


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_BLOCKS = _names(
    "address article aside base blockquote body caption center col colgroup datalist dd details dialog dir div dl dt "
    "fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html iframe legend "
    "li link main menu meta nav noframes noscript ol optgroup option p pre search section select summary table tbody "
    "td template textarea tfoot th thead title tr ul video audio xmp"
)
VOID = _names("area base br col embed frame hr img input link meta param source track wbr")
# A row of these with no words between them is a menu, not a sentence.
CONTROLS = _names("a button label")
# Their content is kept, and is no word of the sentence around them.
UNREAD = _names("script style svg rt rp")
_CODE = _names("code kbd samp var tt math pre xmp textarea")
# These need no end tag before the start of one of those.
_ENDED_BY = {
    "head": _names("body"),
    "p": _BLOCKS,
    "li": _names("li"),
    "option": _names("option optgroup"),
    **dict.fromkeys(("dt", "dd"), _names("dt dd")),
    **dict.fromkeys(("td", "th"), _names("td th tr tbody tfoot")),
    "tr": _names("tr tbody tfoot"),
    **dict.fromkeys(("thead", "tbody"), _names("tbody tfoot")),
}
_TEXT_ATTRIBUTES = _names("alt title placeholder aria-label")
_TEXT_METADATA = _names("description og:title og:description twitter:title twitter:description")


def is_block(name: str) -> bool:
    """Tell whether an element ends the sentence before it. One with a hyphen is a page's own component."""
    return name in _BLOCKS or "-" in name


def is_ended_by(name: str, start_tag: str) -> bool:
    return start_tag in _ENDED_BY.get(name, ())


def holds_code(name: str) -> bool:
    return name in _CODE or name in UNREAD


def is_translated(tag: Token, inherited: bool) -> bool:
    """Follow the `translate` attribute, and the class that pages used before there was one."""
    choice = tag.attributes.get("translate", "inherit").lower()
    if choice == "no" or "notranslate" in tag.attributes.get("class", "").split():
        return False
    return inherited or choice in ("yes", "")


def text_attributes(tag: Token) -> frozenset[str]:
    """Return the names of the attributes that a visitor reads."""
    if tag.text == "meta" and (tag.attributes.get("name") or tag.attributes.get("property")) in _TEXT_METADATA:
        return _names("content")
    # A form sends the value of a button that has a name.
    is_button = tag.text == "input" and tag.attributes.get("type") in ("button", "submit", "reset")
    return _TEXT_ATTRIBUTES | {"value"} if is_button and "name" not in tag.attributes else _TEXT_ATTRIBUTES
