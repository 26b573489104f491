"""The sizes past which input is refused. All are far above what a real corpus needs; docs/data.md lists them."""

MAX_LINE_CHARACTERS = 1_000_000
MAX_LINES_IN_CELL = 1_000
MAX_NESTING = 100
MAX_WHOLE_FILE_BYTES = 128 << 20  # For the formats that are not streamed: a JSON array, PO and XLIFF.

# Text shrinks 3 to 30 times. An archive is refused only once it is past both of these.
MAX_EXPANSION = 200
FREELY_EXPANDED_BYTES = 256 << 20

MAX_XZ_MEMORY_BYTES = 512 << 20

# Sheets are streamed, but the other parts of a workbook, its table of strings above all, are held in memory.
MAX_WORKBOOK_BYTES = 1 << 30
MAX_WORKBOOK_PART_BYTES = 256 << 20
FREELY_EXPANDED_WORKBOOK_PART_BYTES = 16 << 20
MAX_WORKBOOK_STYLES = 200_000  # Excel itself stops at 65,490 cell formats.
MAX_SHEET_ROWS = 1 << 20
