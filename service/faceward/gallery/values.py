"""The values that the gallery takes and gives."""

from dataclasses import dataclass, field
from enum import Enum, auto
from time import monotonic

from faceward.errors import Reason
from faceward.scoring.values import DEFAULT_STRANGER_RATE


@dataclass(frozen=True, slots=True)
class Rates:
    """The shares of strangers that the operator accepts: at Identify, and at Verify."""

    stranger: float = DEFAULT_STRANGER_RATE
    verify: float = 1e-4


class Decision(Enum):
    MATCH = auto()
    NO_MATCH = auto()
    AMBIGUOUS = auto()
    UNUSABLE = auto()


class Liveness(Enum):
    LIVE = auto()
    NOT_LIVE = auto()
    NOT_CHECKED = auto()


@dataclass(frozen=True, slots=True)
class Scores:
    """How a probe compares with the nearest, or the claimed, person."""

    candidate: str
    distance: float
    radius: float
    output: float  # accepted within [threshold, 1]
    threshold: float  # infinite while nothing can be accepted
    time: float = field(default_factory=monotonic, compare=False)  # of the search


@dataclass(frozen=True, slots=True)
class Verdict:
    decision: Decision
    scores: Scores | None = None  # None if there was nobody to compare with
    reason: Reason | None = None
    detail: str = ""

    @property
    def person_id(self) -> str | None:
        matched = self.decision is Decision.MATCH and self.scores is not None
        return self.scores.candidate if matched and self.scores else None


@dataclass(frozen=True, slots=True)
class Calibration:
    """The intervals in force, and what they rest on."""

    threshold: float  # infinite while nothing can be accepted
    verify_threshold: float
    estimated_rate: float  # of strangers admitted by Identify
    evidence_people: int
    explanation: str
    settled: bool
