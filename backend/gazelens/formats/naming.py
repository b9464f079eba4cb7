"""Tell apart the trials, texts and items to which a file gives one name."""

from collections import Counter
from collections.abc import Container


def free_name(wanted: str, taken: Container[str]) -> str:
    """`wanted`, tidied and cut to 100 characters, and numbered if it is taken: "a", "a (2)"."""
    wanted = " ".join(wanted.split())[:100] or "text"
    key, number = wanted, 1
    while key in taken:
        number += 1
        key = f"{wanted} ({number})"
    return key


class UniqueNames:
    """Hands out names, numbering the repeats: "a", "a-2", "a-3"."""

    def __init__(self) -> None:
        self.uses: Counter[tuple[str, str]] = Counter()

    def claim(self, wanted: str, scope: str = "") -> str:
        """A name that has not yet been handed out within `scope`."""
        name = wanted
        while self.uses[scope, name]:
            self.uses[scope, wanted] += 1
            name = f"{wanted}-{self.uses[scope, wanted]}"
        self.uses[scope, name] = 1
        return name
