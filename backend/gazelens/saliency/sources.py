"""Names of saliency maps: `kind:name`, then qualifiers, as in `gaze:total_time,condition=nr`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import unquote

from gazelens.errors import GazelensError

Value = TypeVar("Value")
EVERY = "*"  # as a qualifier's value: pool them all
CEILING = "ceiling"  # in tables of scores; it has a score, but no map
QUALIFIERS = {
    "gaze": ("condition", "repetition", "group", "reader", "correct", "where", "skipped", "phase"),
    "run": ("pieces", "layer", "head", "steps", "reader"),
    "baseline": ("seed", "at"),
}
_ESCAPES = str.maketrans({"%": "%25", ",": "%2C"})


@dataclass(frozen=True)
class Source:
    kind: str
    name: str
    qualifiers: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, written: str) -> "Source":
        head, *rest = written.strip().split(",")
        kind, _, name = head.partition(":")
        if kind == CEILING:
            raise GazelensError(
                "The ceiling is a score and has no value for each word. It stands in every table "
                "of scores against a gaze measure, so you need not choose it."
            )
        if kind not in QUALIFIERS or not name:
            raise GazelensError(
                f"{written!r} is not a source. Write gaze:MEASURE, run:ID or baseline:NAME, such "
                "as gaze:fixation_count."
            )
        qualifiers: dict[str, str] = {}
        for part in rest:
            key, equals, value = part.strip().partition("=")
            if not equals or key not in QUALIFIERS[kind] or key in qualifiers:
                raise GazelensError(
                    f"{written!r} has a wrong qualifier, {part!r}. A {kind} source takes each of "
                    f"these once, as name=value: {', '.join(QUALIFIERS[kind])}."
                )
            qualifiers[key] = unquote(value)
        return cls(kind, name).qualified(**qualifiers)

    def get(self, key: str) -> str | None:
        return dict(self.qualifiers).get(key)

    def whole_number(self, key: str, default: int) -> int:
        try:
            return int(self.get(key) or default)
        except ValueError:
            raise GazelensError(f"In {self}, {key} must be a whole number.") from None

    def one_of(self, key: str, allowed: Sequence[Value], default: Value) -> Value:
        written = self.get(key)
        if written is None:
            return default
        for value in allowed:
            if str(value) == written:
                return value
        choices = ", ".join(str(value) for value in allowed[:20])
        raise GazelensError(f"In {self}, there is no {key} {written!r}. Choose from: {choices}.")

    def qualified(self, **changes: str | int | None) -> "Source":
        """With these qualifiers set, or removed if None."""
        merged = {**dict(self.qualifiers), **changes}
        ordered = [(key, merged.get(key)) for key in QUALIFIERS[self.kind]]
        kept = tuple((key, str(value)) for key, value in ordered if value is not None)
        return Source(self.kind, self.name, kept)

    def __str__(self) -> str:
        qualifiers = (f",{key}={value.translate(_ESCAPES)}" for key, value in self.qualifiers)
        return f"{self.kind}:{self.name}{''.join(qualifiers)}"


def baseline(name: str) -> Source:
    return Source("baseline", name)


def integration_cost(at: str = "dependent") -> Source:
    """A baseline that needs the corpus's parses."""
    return baseline("integration-cost").qualified(at=None if at == "dependent" else at)


# Beside every model's score.
STANDARD_BASELINES = tuple(map(baseline, ("uniform", "length", "frequency")))
