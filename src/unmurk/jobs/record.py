"""What a run did."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from unmurk import __version__
from unmurk.engine.evidence import in_words
from unmurk.jobs.identity import sha256

FORMAT = 1
Status = Literal["restored", "partial", "skipped", "failed"]


@dataclass(frozen=True, kw_only=True)
class Record:
    status: Status
    input: Path
    output: Path | None = None
    problem: str | None = None  # why it failed, or how much of a damaged input was restored
    verb: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    device: str | None = None
    frames: int | None = None  # written
    cuts: list[int] = field(default_factory=list)  # the input's frames, from 0, that start a new shot
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    evidence: dict[str, Any] = field(default_factory=dict)  # see `evidence_of`
    timings: dict[str, float] = field(default_factory=dict)  # seconds

    @property
    def summary(self) -> list[str]:
        """The evidence, in sentences."""
        return in_words(self.evidence) if self.evidence else []

    def to_json(self) -> dict[str, Any]:
        """Plain values, with the files' SHA-256, for which it reads them."""
        read = self.output is not None and self.input.exists()
        return {"format": FORMAT, "version": __version__, **asdict(self)} | {
            "summary": self.summary,
            "input": str(self.input),
            "output": self.output and str(self.output),
            "input_sha256": sha256(self.input) if read else None,
            "output_sha256": self.output and sha256(self.output),
        }
