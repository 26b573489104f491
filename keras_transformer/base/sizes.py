"""The largest sizes that a model may have. Each is far above any published model's, so more is a mistake or damage."""

MOST_LAYERS = 1_000
MOST_HEADS = 1_024
MOST_WIDTH = 65_536
MOST_INNER_WIDTH = 262_144
MOST_POSITIONS = 262_144
# The rows of any other table: ids, classes, segments.
MOST_ROWS = 10_000_000
MOST_LENGTH_RATIO = 10_000
