"""Which columns of a table could identify people, and which words of a name are their IDs.

Planning imports this module, so it imports no numerical library.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from graysift.study.ids import person_key

FEWEST_SHARING = 3
"""A label that fewer people have is rare."""
MOST_CODES = 12
_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


class KnownIds:
    """Finds a study's IDs in text, whatever their letter case and punctuation.

    An ID of up to four digits, or of up to three letters, cannot be told from an ordinary number
    or word, and is not looked for.
    """

    def __init__(self, ids: Iterable[str]) -> None:
        spellings = [_WORD.findall(person.casefold()) for person in ids]
        self._keys = set(filter(_stands_out, map("".join, spellings)))
        self._most_words = 1 + max(map(len, spellings), default=0)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where each ID starts and ends."""
        words, found, first = list(_WORD.finditer(text)), [], 0
        while first < len(words):
            run = words[first : first + self._most_words]
            while run and "".join(word[0] for word in run).casefold() not in self._keys:
                run.pop()
            if run:
                found.append((run[0].start(), run[-1].end()))
            first += len(run) or 1
        return found


def _stands_out(key: str) -> bool:
    return len(key) >= (5 if key.isdigit() else 4 if key.isalpha() else 2)


@dataclass(frozen=True)
class NamedColumn:
    """What an anonymous report may say of a column."""

    numeric: bool
    holds_ids: bool
    """If so, not even its mean or a cut point is given."""
    shared_labels: list[str]
    """Its labels if they are categories, as those of a diagnosis are; or else none."""


def judge_column(ids: Sequence[str], labels: Sequence[str | None], known: KnownIds) -> NamedColumn:
    """Judge a column from each row's person and label.

    It holds IDs if it is a column of them, or has one among its labels. Failing that, its labels
    may still be people's own (record numbers, names, dates), which shows in that few share them.
    """
    holders: dict[str, set[str]] = {}
    for person, label in zip(ids, labels, strict=True):
        if label is not None:
            holders.setdefault(label, set()).add(person_key(person))
    sizes = Counter({label: len(people) for label, people in holders.items()})
    numbers = {label for label in holders if _NUMBER.fullmatch(label)}
    rare = [size for size in sizes.values() if size < FEWEST_SHARING]
    personal = len(rare) > 3 and sum(rare) > sizes.total() / 5
    # Among many measurements, one will equal an ID by chance.
    searched = holders.keys() - numbers if personal else holders.keys()
    holds_ids = _is_of_ids(holders, set(map(person_key, ids))) or any(map(known.spans, searched))
    return NamedColumn(
        numeric=sum(sizes[label] for label in numbers) > sizes.total() / 2,
        holds_ids=holds_ids,
        shared_labels=[] if personal or holds_ids else sorted(holders),
    )


def _is_of_ids(holders: dict[str, set[str]], people: set[str]) -> bool:
    """Whether most labels are IDs, and not by chance, as ages are where IDs run from 1 to 100.

    A short number counts only if it is the ID of someone who has it, as when a family or a
    matched set goes by one of its members. Codes that count up from 0 or 1 never do.
    """
    if len(holders) <= MOST_CODES and holders.keys() <= set(map(str, range(len(holders) + 1))):
        return False
    keys = {label: person_key(label) for label in holders}
    named = [
        label
        for label, key in keys.items()
        if key in people and (key in holders[label] or key != label or len(key) > 3)
    ]
    return len(named) > len(holders) / 2
