"""Find installed fonts for the characters that Matplotlib's own font lacks, such as Chinese."""

from collections.abc import Iterator

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_DEFAULT = "DejaVu Sans"


def choose_fonts(text: str) -> tuple[list[str], set[str]]:
    """Return font families for Matplotlib to try in turn, and the characters of `text` that none of them has."""
    missing = set(text) - _drawn(font_manager.get_font(font_manager.findfont(_DEFAULT)), set(text))
    families = [_DEFAULT]
    if missing:
        for path, family, drawn in sorted(_installed(missing), key=lambda font: -len(font[2])):
            # Every file of a chosen family is added, so that Matplotlib finds the regular weight among them.
            if drawn & missing or family in families:
                font_manager.fontManager.addfont(path)
                families.append(family)
                missing -= drawn
    return list(dict.fromkeys(families)), missing


def _installed(wanted: set[str]) -> Iterator[tuple[str, str, set[str]]]:
    """Yield the path, family and wanted characters of each font that has any."""
    # Matplotlib's own list is cached for good, so it would miss a font installed on our advice.
    for path in sorted(font_manager.findSystemFonts()):
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        # Colour emoji are bitmaps, which Matplotlib cannot scale. Last Resort has a box for every character.
        usable = font.scalable and "lastresort" not in font.family_name.lower().replace(" ", "")
        if usable and (drawn := _drawn(font, wanted)):
            yield path, font.family_name, drawn


def _drawn(font: FT2Font, characters: set[str]) -> set[str]:
    return {character for character in characters if font.get_char_index(ord(character))}
