import pytest

from keras_transformer.data.mismatches import numbers_differ, placeholders_differ


@pytest.mark.parametrize(
    ("source", "target", "differ"),
    [
        ("Take 2 tablets.", "Nimm 3 Tabletten.", True),
        ("It was in 1989.", "Es war damals.", True),
        ("Take 2 tablets.", "Nimm zwei Tabletten.", False),
        ("1,000.5 km", "1.000,5 km", False),
        ("3 of 2024", "２０２４年の٣", False),
        ("{0} files", "{1} Dateien", False),
    ],
)
def test_numbers_are_compared_by_value(source, target, differ):
    assert numbers_differ(source, target) == numbers_differ(target, source) == differ


@pytest.mark.parametrize(
    ("source", "target", "differ"),
    [
        ("Hello, {name}", "Hallo, {Name}", True),
        ("%d of %d", "%d", True),
        ("%s has %d", "%2$d bei %1$s", False),
        ("99% sure", "99%-ig sicher", False),
    ],
)
def test_placeholders_are_compared_in_any_order(source, target, differ):
    assert placeholders_differ(source, target) == placeholders_differ(target, source) == differ
