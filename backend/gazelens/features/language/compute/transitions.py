"""The arc-eager transition system (Nivre 2003), with the root after the last word.

Words are numbered from 0, the root has the sentence's length as its number, and NONE is no word.
"""

from collections.abc import Iterator, Sequence

SHIFT, REDUCE, LEFT, RIGHT = range(4)
NONE = -1


class State:
    def __init__(self, length: int) -> None:
        self.root, self.front = length, 0
        self.stack: list[int] = []
        # Two entries more than words, so that the root and NONE can be looked up too.
        self.heads, self.labels = [NONE] * (length + 2), [NONE] * (length + 2)
        self.lefts: list[list[int]] = [[] for _ in self.heads]  # dependents, nearest first
        self.rights: list[list[int]] = [[] for _ in self.heads]

    @property
    def is_final(self) -> bool:
        return self.front == self.root and not self.stack

    def possible(self) -> tuple[bool, bool, bool, bool]:
        """By move."""
        more, has_top = self.front < self.root, bool(self.stack)
        attached = has_top and self.heads[self.stack[-1]] != NONE
        return more, attached, has_top and not attached, has_top and more

    def apply(self, move: int, label: int) -> None:
        if move == LEFT:
            self.heads[self.stack[-1]], self.labels[self.stack[-1]] = self.front, label
            self.lefts[self.front].append(self.stack[-1])
        elif move == RIGHT:
            self.heads[self.front], self.labels[self.front] = self.stack[-1], label
            self.rights[self.stack[-1]].append(self.front)
        if move in (LEFT, REDUCE):
            self.stack.pop()
        else:
            self.stack.append(self.front)
            self.front += 1

    def left_sibling(self, word: int) -> int:
        """Of a word on the stack, which is the last dependent that its head got."""
        siblings = self.rights[self.heads[word]]
        return siblings[-2] if len(siblings) > 1 else NONE


def is_projective(heads: Sequence[int]) -> bool:
    arcs = [(min(word, head), max(word, head)) for word, head in enumerate(heads)]
    return not any(a < c < b < d for a, b in arcs for c, d in arcs)


def oracle(heads: Sequence[int], labels: Sequence[int]) -> Iterator[tuple[State, int, int]]:
    """Each state on the way to a projective tree, with its move and label. The state is reused."""
    state = State(len(heads))
    while not state.is_final:
        top, front = state.stack[-1] if state.stack else NONE, state.front
        above = heads[front] if front < state.root else None
        if state.stack and heads[top] == front:
            move, label = LEFT, labels[top]
        elif state.stack and above == top:
            move, label = RIGHT, labels[front]
        elif any(heads[word] == front or word == above for word in state.stack):
            move, label = REDUCE, 0
        else:
            move, label = SHIFT, 0
        yield state, move, label
        state.apply(move, label)
