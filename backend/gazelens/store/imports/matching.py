"""Find the stored row of each derived text and item, so that its scores and regions stay."""

from collections.abc import Callable, Hashable, Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.attribution.scores import Segment
from gazelens.importing.versions import source_id
from gazelens.store.packing import unpack
from gazelens.store.schema import ItemRow, ScoreRow
from gazelens.text.areas import spelling
from gazelens.text.words import Item

# From the surest to the loosest. The last three let an item have another wording than before.
_MATCH_KEYS: tuple[Callable[[Item], Hashable], ...] = (
    lambda item: (item.text.wording, item.question, item.key),
    lambda item: (item.text.wording, item.question, source_id(item)),
    lambda item: (item.text.wording, item.question),
    lambda item: (item.text.wording, source_id(item)),
    lambda item: item.text.wording,
    lambda item: spelling(item.text.content) or item.key,
    lambda item: (source_id(item), item.version, len(item.text)),
    lambda item: (source_id(item), item.version, *item.text.words[:1]),
)


def match_items(derived: Sequence[Item], stored: Sequence[Item]) -> dict[str, Item]:
    """The stored item of each derived one, by the derived item's key. New items are absent."""
    matched: dict[str, Item] = {}
    for match_key in _MATCH_KEYS:
        taken = set(matched.values())
        unmatched: dict[Hashable, list[Item]] = {}
        for item in stored:
            if item not in taken:
                unmatched.setdefault(match_key(item), []).append(item)
        if not unmatched:
            break
        for item in derived:
            if item.key not in matched and (candidates := unmatched.get(match_key(item))):
                matched[item.key] = candidates.pop(0)
    return matched


def scores_of_lost_questions(
    session: Session, corpus_id: str, derived: Sequence[Item], matched: Mapping[str, Item]
) -> dict[str, str]:
    """The scores that have offsets into a question which their item no longer has: the run's id by
    the score's."""
    lost = {
        old.key
        for item in derived
        if (old := matched.get(item.key)) and old.question not in (None, item.question)
    }
    if not lost:
        return {}
    scores = (
        select(ScoreRow.id, ScoreRow.run_id, ScoreRow.tokens, ItemRow.key)
        .join(ItemRow)
        .where(ItemRow.corpus_id == corpus_id, ScoreRow.output_id.is_(None))
    )
    return {
        row.id: row.run_id
        for row in session.execute(scores)
        if row.key in lost and row.tokens and Segment.QUESTION in unpack(row.tokens)["segment"]
    }
