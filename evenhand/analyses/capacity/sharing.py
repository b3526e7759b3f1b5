"""Other ways of sharing the same places among groups."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evenhand.core.arrays import Floats, Ints
from evenhand.core.ranking import fill, split_rows

FLOOR = 0.8
LOTTERY = 0.2


@dataclass(frozen=True)
class Queue:
    """The people at one site."""

    score: Floats
    people: Floats | None
    positives: Floats
    groups: Ints
    places: float

    @property
    def sizes(self) -> Floats:
        return np.ones(len(self.score)) if self.people is None else self.people

    def by_quota(self, quota: Callable[[Ints], float]) -> Floats:
        """Each group's places go to its own highest scores."""
        chance = np.empty(len(self.score))
        for rows in split_rows(self.groups):
            people = None if self.people is None else self.people[rows]
            chance[rows] = fill(self.score[rows], quota(rows), people)
        return chance


def highest_scores(queue: Queue) -> Floats:
    return fill(queue.score, queue.places, queue.people)


def proportional(queue: Queue, part: float = 1) -> Floats:
    sizes = queue.sizes
    each = part * queue.places / sizes.sum()
    return queue.by_quota(lambda rows: each * sizes[rows].sum())


def floor(queue: Queue) -> Floats:
    assured = proportional(queue, FLOOR)
    waiting = queue.sizes * (1 - assured)
    return assured + (1 - assured) * fill(queue.score, (1 - FLOOR) * queue.places, waiting)


def part_lottery(queue: Queue) -> Floats:
    ranked = fill(queue.score, (1 - LOTTERY) * queue.places, queue.people)
    waiting = float(queue.sizes @ (1 - ranked))
    return ranked + (1 - ranked) * min(1, LOTTERY * queue.places / waiting)


def equal_recall(queue: Queue) -> Floats:
    """Quotas at which each group's recall is the same, on these rows' own labels."""
    firsts, lines, sizes = [], [], queue.sizes
    for rows in split_rows(queue.groups):
        _, tie = np.unique(-queue.score[rows], return_inverse=True)
        people, found = (
            np.append(0, np.cumsum(np.bincount(tie, values[rows])))
            for values in (sizes, queue.positives)
        )
        firsts.append(int(rows[0]))
        lines.append((found / found[-1] if found[-1] else people / people[-1], people))

    def quotas(recall: float) -> Floats:
        return np.array([np.interp(recall, *line) for line in lines])

    # Places spent on negatives leave recall where it is, so a quota can jump: end between two.
    low, high = -1e-9, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if quotas(middle).sum() < queue.places else (low, middle)
    fewer, more = quotas(low) * (low >= 0), quotas(high)
    share = np.interp(queue.places, [fewer.sum(), more.sum()], [0, 1])
    quota = dict(zip(firsts, fewer + share * (more - fewer), strict=True))
    return queue.by_quota(lambda rows: quota[int(rows[0])])


# Each way's name, its rule, and whether it uses a person's group.
WAYS: tuple[tuple[str, Callable[[Queue], Floats], bool], ...] = (
    ("highest scores", highest_scores, False),
    ("proportional", proportional, True),
    ("equal recall", equal_recall, True),
    ("floor", floor, True),
    ("part lottery", part_lottery, False),
)
