"""The result of `data check`, for people and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from keras_transformer.data.columns import Languages

_BAR = 20


class Place(NamedTuple):
    file: str
    line: int
    note: str | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f" ({self.note})" if self.note else "")


@dataclass(frozen=True)
class Finding:
    """How often one check failed, and the first places."""

    name: str
    description: str
    count: int
    examples: list[Place]


@dataclass(frozen=True)
class Lengths:
    """The lengths of one side, in characters."""

    min: int
    median: int
    p90: int
    p99: int
    max: int
    histogram: dict[str, int]


@dataclass(frozen=True)
class Report:
    pairs: int
    languages: Languages | None
    source_lengths: Lengths
    target_lengths: Lengths
    findings: list[Finding]

    def as_json(self) -> dict[str, Any]:
        """Return the report with every check that ran, also those that found nothing."""
        checks = {
            finding.name: {
                "count": finding.count,
                "description": finding.description,
                "examples": [place._asdict() for place in finding.examples],
            }
            for finding in self.findings
        }
        lengths = {"unit": "characters", "source": asdict(self.source_lengths), "target": asdict(self.target_lengths)}
        return {"pairs": self.pairs, "languages": self.languages, "lengths": lengths, "checks": checks}

    def as_lines(self) -> list[str]:
        """Return the report as text."""
        direction = f", {self.languages[0]} to {self.languages[1]}" if self.languages else ""
        return [f"Pairs: {self.pairs:,}{direction}", "", *self._length_lines(), "", *self._finding_lines()]

    def _length_lines(self) -> list[str]:
        sides = (self.source_lengths, self.target_lengths)
        table = [("Characters", [f"{side:>11}" for side in ("source", "target")])]
        for label, field in (("median", "median"), ("90% within", "p90"), ("99% within", "p99"), ("longest", "max")):
            table.append((label, [f"{getattr(side, field):>11,}" for side in sides]))
        table.append(("Pairs by length", []))
        for label in self.source_lengths.histogram:
            counts = [side.histogram[label] for side in sides]
            if any(counts):
                table.append((label, [f"{count:>11,} {'#' * round(_BAR * count / self.pairs)}" for count in counts]))
        return [(f"{label:<12}" + "".join(f"{cell:<{_BAR + 12}}" for cell in cells)).rstrip() for label, cells in table]

    def _finding_lines(self) -> list[str]:
        lines = []
        for finding in self.findings:
            if finding.count:
                lines.append(f"{finding.description.capitalize()}: {finding.count:,}")
                lines += [f"  {place}" for place in finding.examples]
                if finding.count > len(finding.examples):
                    lines.append(f"  and {finding.count - len(finding.examples):,} more")
        return lines or ["No problems found."]
