"""Finding each person's file from a pattern such as `mri/mwp1{subject}.nii`."""

import glob
import os
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from graysift.errors import counted, listing
from graysift.study.config_inputs import SUBJECT, FromColumn
from graysift.study.ids import near_misses
from graysift.study.study import Study

_PIECES = re.compile(r"(\{subject\}|\*\*/|\*+|\?|\[!?[^\]/]+\])")
# Beside a wildcard, `sub-1` must not match `sub-10`, nor `ann` match `anna`.
_EDGE = r"(?!(?<=\d)\d|(?<=[^\W\d_])[^\W\d_])"


@dataclass
class Found:
    """Each person's file, as a path from the config's folder, or why there is none."""

    paths: dict[str, str] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    unclaimed: list[str] = field(default_factory=list)
    """Files that fit the pattern but no participant."""


def find_files(
    study: Study, pattern: str | FromColumn, people: Sequence[str], what: str, key: str
) -> Found:
    """The one file of each of `people`. `what` and the config's `key` word the messages."""
    if isinstance(pattern, FromColumn):
        return _from_column(study, pattern.column, people, what)
    if SUBJECT not in pattern:
        raise study.error(key, f"`{pattern}` needs {SUBJECT} where each person's ID stands.")
    expanded = os.path.normpath(os.path.expanduser(pattern))  # noqa: PTH111
    wild = "".join("*" if piece == SUBJECT else piece for piece in _PIECES.split(expanded))
    # Runs of stars must not turn into `**` by accident.
    wild = "/".join(p if p == "**" else re.sub(r"\*+", "*", p) for p in wild.split("/"))
    names = sorted(set(_glob(study.folder, wild)))
    images = {name for name in names if ".img" in name}
    names = [n for n in names if ".hdr" not in n or n.replace(".hdr", ".img") not in images]
    matches, unclaimed = _claim(expanded, names, study.ids)

    several = [f"{p}: {', '.join(matches[p])}" for p in people if len(matches.get(p, ())) > 1]
    if several:
        raise study.error(
            key,
            f"{counted(len(several), 'person has', 'people have')} several files that match "
            f"{pattern}\n{listing(several)}\n"
            "Narrow the pattern to one session and run, or give paths with {column: ...}.",
        )
    absent = [person for person in people if person not in matches]
    guesses = {_guess_id(expanded, name): name for name in unclaimed} if absent else {}
    found = Found({p: matches[p][0] for p in people if p in matches}, unclaimed=unclaimed)
    near = near_misses(absent, guesses)
    for person in absent:
        hint = f" (nearest: {guesses[near[person]]})" if person in near else ""
        found.faults[person] = f"no {what} matches {pattern}{hint}"
    return found


def _glob(root: Path, pattern: str) -> Iterator[str]:
    """As `glob.glob`, whose own `**` goes round and round a loop of symbolic links."""
    parts = pattern.split("/")
    if "**" not in parts:
        yield from glob.iglob(pattern, root_dir=root)  # noqa: PTH207
        return
    head, tail = parts[: parts.index("**")], parts[parts.index("**") + 1 :]
    for top in _glob(root, "/".join([*head, ""])) if head else [""]:
        for folder in _folders(root, top):
            yield from (folder + name for name in _glob(root / folder, "/".join(tail) or "*"))


def _folders(root: Path, top: str) -> Iterator[str]:
    """`top` and the folders under it, each once and by its plainest path, ending in a slash."""
    seen, waiting = set(), deque([top])
    while waiting:
        folder = waiting.popleft()
        real = (root / folder).resolve()
        if real in seen:
            continue
        seen.add(real)
        yield folder
        for name in sorted(glob.iglob("*/", root_dir=real)):  # noqa: PTH207
            if not (real / name).is_symlink():
                waiting.appendleft(folder + name)
            elif not real.is_relative_to((real / name).resolve()):
                waiting.append(folder + name)


def _from_column(study: Study, column: str, people: Sequence[str], what: str) -> Found:
    written = dict(zip(study.ids, study.participants.text(column), strict=True))
    found = Found()
    for person in people:
        if study.path(written[person]).is_file():
            found.paths[person] = os.path.expanduser(written[person])  # noqa: PTH111
        else:
            found.faults[person] = f"no {what} at `{written[person]}` (column `{column}`)"
    return found


def _regex(pattern: str, subject: Sequence[str]) -> str:
    """The glob as a regular expression, with `subject[0]` for the first ID, then `subject[1]`."""
    pieces = [piece for piece in _PIECES.split(pattern) if piece]
    parts, first = [], pieces.index(SUBJECT)
    for position, piece in enumerate(pieces):
        if piece == SUBJECT:
            before = _EDGE if "*" in "".join(pieces[position - 1 : position]) else ""
            after = _EDGE if "*" in "".join(pieces[position + 1 : position + 2]) else ""
            parts.append(before + subject[position > first] + after)
        elif piece == "**/":
            parts.append("(?:.*/)?")
        elif _PIECES.fullmatch(piece):
            parts.append({"*": "[^/]*", "?": "[^/]"}.get(piece[0], piece.replace("[!", "[^")))
        else:
            parts.append(re.escape(piece))
    return "".join(parts)


def _guess_id(pattern: str, name: str) -> str:
    match = re.fullmatch(_regex(pattern, ("(?P<id>[^/]+?)", "[^/]+")), name)
    return match["id"] if match else name


def _claim(
    pattern: str, names: Sequence[str], ids: Sequence[str]
) -> tuple[dict[str, list[str]], list[str]]:
    """Give each file to the longest ID that fits it. Time grows with files, not files × people."""
    head = pattern.partition(SUBJECT)[0]
    spellings = {f"sub-{person}": person for person in ids}
    if not head.endswith(("*", "?")):  # Else `01` would claim `sub-07_ses-01`.
        spellings |= {person.removeprefix("sub-"): person for person in ids}
    spellings |= {person: person for person in ids}
    lengths = sorted({len(spelling) for spelling in spellings}, reverse=True)
    fixed_start = None if _PIECES.search(head) else len(head)
    fits = re.compile("(?P<id>[^\0]*)\0" + _regex(pattern, ("(?P=id)", "(?P=id)"))).fullmatch

    matches: dict[str, list[str]] = {}
    unclaimed = []
    for name in names:
        candidates = _ids_within(name, spellings, lengths, fixed_start)
        spelling = next((s for s in candidates if fits(f"{s}\0{name}")), None)
        if spelling is None:
            unclaimed.append(name)
        else:
            matches.setdefault(spellings[spelling], []).append(name)
    return matches, unclaimed


def _ids_within(
    name: str, spellings: Mapping[str, str], lengths: Sequence[int], fixed_start: int | None
) -> Iterator[str]:
    for length in lengths:
        for start in range(len(name) - length + 1) if fixed_start is None else (fixed_start,):
            if name[start : start + length] in spellings:
                yield name[start : start + length]
