"""Regions as a reader would say them: `aal.Hippocampus_L` is the "Left hippocampus".

It knows the labels of AAL, Brodmann, FreeSurfer (aseg, Desikan-Killiany, Destrieux) and ENIGMA.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

_SIDES = {"l": "left ", "r": "right ", "": ""}
_MEASURES = {
    "thickness": "thickness",
    "thickavg": "thickness",
    "area": "area",
    "surfavg": "area",
    "volume": "volume",
    "": "",
}
# FreeSurfer's "Accumbens-area" is a volume.
_ENDING = rf"(?:(?<!accumbens)[-_.](?P<measure>{'|'.join(filter(None, _MEASURES))}))?"
_SPELLINGS = [
    re.compile(pattern + _ENDING)
    for pattern in (
        r"(?P<side>)(?P<label>.+?)",
        r"(?:ctx[-_])?(?P<side>left|right|[lr]h|[lr])[-_. ](?P<label>.+?)",
        r"(?P<label>.+?)[-_. ](?P<side>left|right|[lr]h|[lr])",
        r"(?P<side>[lr])(?P<label>.+?)",
    )
]


class Parts(NamedTuple):
    side: str
    """`l`, `r` or nothing."""
    label: str
    """The `letters` of its atlas's label."""
    structure: str
    measure: str
    """`thickness`, `area`, `volume` or nothing."""


def readable(region: str) -> str:
    """A region's name in words, or the key itself if no known atlas has it.

    >>> readable("aal.Cerebelum_6_R"), readable("lh_entorhinal_thickness"), readable("ROI 7")
    ('Right cerebellum, lobule VI', 'Left entorhinal cortex (thickness)', 'ROI 7')
    """
    if not (found := parts(region)):
        return region
    measure = f" ({found.measure})" if found.measure in ("thickness", "area") else ""
    name = _SIDES[found.side] + found.structure + measure
    return name[0].upper() + name[1:]


def parts(region: str) -> Parts | None:
    """What a region's key says, or None if no known atlas has it.

    >>> parts("L_insula_thickavg")
    Parts(side='l', label='insula', structure='insula', measure='thickness')
    """
    key = region.casefold()
    for label in (key, key.partition(".")[2]):
        for match in filter(None, (spelling.fullmatch(label) for spelling in _SPELLINGS)):
            if structure := _structure(match["label"]):
                measure = _MEASURES[match["measure"] or ""]
                return Parts(match["side"][:1], letters(match["label"]), structure, measure)
    return None


def readable_names(regions: Iterable[str]) -> dict[str, str]:
    """`readable` for a study's regions. Two that would share a name get their keys after it."""
    names = {region: readable(region) for region in regions}
    uses = Counter(names.values())
    return {
        region: name if uses[name] == 1 or name == region else f"{name} [{region}]"
        for region, name in names.items()
    }


def _structure(label: str) -> str | None:
    if area := re.fullmatch(r"ba(\d\d?)", label):
        return f"Brodmann area {area[1]}"
    return _structures().get(letters(label))


def letters(label: str) -> str:
    """What stays of a label through FreeSurfer's versions (`G_and_S`, `G&S`) and R's renaming."""
    return re.sub(r"_and_|[\W_]", "", label.casefold())


@cache
def _structures() -> dict[str, str]:
    path = Path(__file__).with_name("templates") / "region_names.tsv"
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()[1:]]
    return {letters(label): name for name, labels in rows for label in labels.split()}
