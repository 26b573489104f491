"""Seeded damage to bytes and to JSON. FUZZ=100 in the environment tries 100 times as many cases."""

import copy
import os
import random

SCALE = int(os.environ.get("FUZZ", "1"))
ODD_VALUES = (None, True, -1, 0, 5, 10**6, 10**400, 0.5, float("nan"), "", "x", "\ud800", [], [5], ["x"], {}, {"x": 5})
_ODD_BYTES = (b"\x00", b"\x7f", b"\x80", b"\xff", b"\xff" * 4, b"\xff\xff\xff\x7f", b"\x00" * 8)


def damaged_bytes(content, count):
    """Yield copies with one to three stretches overwritten, inserted, repeated or removed, and some cut short."""
    generator = random.Random(0)
    for _ in range(count * SCALE):
        damaged = bytearray(content)
        for _ in range(generator.choice([1, 1, 2, 3])):
            start, other = generator.randrange(len(content)), generator.randrange(len(content))
            new = generator.choice([generator.randbytes(1), generator.choice(_ODD_BYTES), content[other : other + 8]])
            removed = generator.choice([len(new)] * 8 + [0, 16, len(content)])
            damaged[start : start + removed] = new
        yield bytes(damaged)


def damaged_json(content):
    """Yield a copy for each way to remove one value, at any depth, or to put an odd one in its place."""
    keys = content if isinstance(content, dict) else range(len(content)) if isinstance(content, list) else ()
    for key in keys:
        damaged = copy.copy(content)
        del damaged[key]
        yield damaged
        for value in (*ODD_VALUES, *damaged_json(content[key])):
            damaged = copy.copy(content)
            damaged[key] = value
            yield damaged
