"""The passages of a methods text, and how those of several pins join into paragraphs."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, get_args

from typing_extensions import TypedDict

Topic = Literal["data", "models", "analysis", "software"]  # a paragraph each, in this order


class Passage(TypedDict):
    """One or a few sentences of a pin's methods."""

    topic: Topic
    about: str  # two passages about the same thing contradict each other; "" if none can
    text: str


def analysis_passage(text: str, about: str = "") -> Passage:
    """A passage for the paragraph on the analysis."""
    return {"topic": "analysis", "about": about, "text": text}


def paragraphs(passages_by_pin: Sequence[Sequence[Passage]]) -> list[str]:
    """A paragraph for each topic, with each passage once.

    Where pins differ about something, a passage says which pins it holds for.
    """
    pin_numbers: dict[tuple[Topic, str, str], list[str]] = {}
    for number, passages in enumerate(passages_by_pin, 1):
        for passage in passages:
            key = (passage["topic"], passage["about"], passage["text"])
            pin_numbers.setdefault(key, []).append(str(number))
    variants = Counter(about for _, about, _ in pin_numbers if about)

    general: dict[Topic, list[str]] = {topic: [] for topic in get_args(Topic)}
    specific: dict[Topic, list[str]] = {topic: [] for topic in get_args(Topic)}
    for (topic, about, text), numbers in pin_numbers.items():
        if variants[about] > 1:
            noun = "pins" if len(numbers) > 1 else "pin"
            specific[topic].append(f"For {noun} {', '.join(numbers)}: {text}")
        else:
            general[topic].append(text)
    # What holds for all comes first, or it would seem to be under the "For pin" before it.
    texts_by_topic = [general[topic] + specific[topic] for topic in general]
    return [" ".join(texts) for texts in texts_by_topic if texts]
