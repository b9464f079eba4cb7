"""The arc-eager transition system (Nivre 2003), with the root after the last word.

Words are numbered from 0, the root has the sentence's length as its number, and NONE is no word.
"""

from collections.abc import Iterator, Sequence

SHIFT, REDUCE, LEFT_ARC, RIGHT_ARC = range(4)
NONE = -1


class State:
    """A parser's configuration: the stack, the front of the buffer, and the arcs so far."""

    def __init__(self, length: int) -> None:
        self.root, self.front = length, 0
        self.stack: list[int] = []
        # Two entries more than words, so that the root and NONE can be looked up too.
        self.heads, self.labels = [NONE] * (length + 2), [NONE] * (length + 2)
        self.left_dependents: list[list[int]] = [[] for _ in self.heads]  # nearest first
        self.right_dependents: list[list[int]] = [[] for _ in self.heads]

    @property
    def top(self) -> int:
        """The word on top of the stack, or NONE."""
        return self.stack[-1] if self.stack else NONE

    @property
    def is_final(self) -> bool:
        return self.front == self.root and not self.stack

    def legal_moves(self) -> tuple[bool, bool, bool, bool]:
        """Whether each of SHIFT, REDUCE, LEFT_ARC and RIGHT_ARC is possible."""
        has_next, has_top = self.front < self.root, bool(self.stack)
        top_has_head = has_top and self.heads[self.stack[-1]] != NONE
        return has_next, top_has_head, has_top and not top_has_head, has_top and has_next

    def apply(self, move: int, label: int) -> None:
        """Makes a legal move. Only an arc uses the label."""
        if move == LEFT_ARC:
            self.heads[self.stack[-1]], self.labels[self.stack[-1]] = self.front, label
            self.left_dependents[self.front].append(self.stack[-1])
        elif move == RIGHT_ARC:
            self.heads[self.front], self.labels[self.front] = self.stack[-1], label
            self.right_dependents[self.stack[-1]].append(self.front)
        if move in (LEFT_ARC, REDUCE):
            self.stack.pop()
        else:
            self.stack.append(self.front)
            self.front += 1

    def left_sibling(self, word: int) -> int:
        """That of a word on the stack, or NONE. Such a word is its head's latest dependent."""
        siblings = self.right_dependents[self.heads[word]]
        return siblings[-2] if len(siblings) > 1 else NONE


def is_projective(heads: Sequence[int]) -> bool:
    """Whether no two arcs cross, given each word's head."""
    arcs = [(min(word, head), max(word, head)) for word, head in enumerate(heads)]
    return not any(a < c < b < d for a, b in arcs for c, d in arcs)


def oracle(heads: Sequence[int], labels: Sequence[int]) -> Iterator[tuple[State, int, int]]:
    """Each state on the way to a projective tree, with its move and label. The state is reused."""
    state = State(len(heads))
    while not state.is_final:
        top, front = state.top, state.front
        head_of_front = heads[front] if front < state.root else None
        if state.stack and heads[top] == front:
            move, label = LEFT_ARC, labels[top]
        elif state.stack and head_of_front == top:
            move, label = RIGHT_ARC, labels[front]
        elif any(heads[word] == front or word == head_of_front for word in state.stack):
            move, label = REDUCE, 0
        else:
            move, label = SHIFT, 0
        yield state, move, label
        state.apply(move, label)
