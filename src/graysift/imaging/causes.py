"""Every reason for which a person fails or is flagged, by name.

A check's own message can name a person or a file. The words here are fixed, so a report that is
shared can print them. The names are those of the `causes` column of qc/scans.tsv.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple


class Cause(NamedTuple):
    label: str
    next_step: str


class Note(NamedTuple):
    """What a check says of one person: a name in `CAUSES`, and the particulars."""

    cause: str
    text: str


_LOOK = "Look at the segmentation. Redo it, or exclude the person, if it failed."
_PICTURE = "Look at the picture in qc/overlays/. Redo the map, or exclude the person, if it failed."

CAUSES = {
    # Nothing to measure
    "no_map": Cause("no gray-matter map", "Add the file, or correct its name or the pattern."),
    "no_other_file": Cause(
        "no white-matter map, CSF map, deformation field or label image",
        "Add the file, or correct its name or the pattern.",
    ),
    "no_row": Cause("no row in a table of measures", "Add the row, or correct its ID."),
    "blank_row": Cause("a row with no values", "Fill in the row, or exclude the person."),
    # Files
    "unreadable": Cause("a file that cannot be read", "Copy or write the file again."),
    "unusable_image": Cause(
        "an image that cannot be used", "See `problems` in qc/scans.tsv, and write the file again."
    ),
    "four_dimensional": Cause("a 4D file", "Split it into one 3D map a person."),
    "no_orientation": Cause(
        "a header with no orientation, or with two that contradict each other",
        "Write the file again from its source, with the right sform.",
    ),
    "forms_disagree": Cause(
        "a qform and an sform that disagree", "The sform is used. Check that it is the right one."
    ),
    "wrong_name": Cause(
        "a file name that contradicts the settings", "Correct `kind`, or use the other maps."
    ),
    "wrong_deformation": Cause(
        "a deformation field that is lacking or does not fit", "Give the person's own `iy_` field."
    ),
    # A map's values
    "empty_map": Cause("an empty map", "Check the segmentation, and `label` if it is set."),
    "wrong_scale": Cause(
        "values on another scale than 0–1, such as 0–100 or 0–255", "Use a map on a scale of 0–1."
    ),
    "negative_values": Cause("negative values", "Use a tissue map, not a statistic."),
    "wrong_label": Cause(
        "a hard segmentation without `label`, or `label` on probabilities",
        "Set `label` to gray matter's code for hard segmentations only.",
    ),
    "wrong_tissue": Cause("a map of the wrong tissue", "Use the map of the tissue that is named."),
    "mixed_binary": Cause("binary and continuous maps mixed", "Use one sort for everyone."),
    # Where a map lies
    "off_template": Cause(
        "no match with the gray-matter template",
        "Check that the map is of gray matter, in MNI space, and that `kind` is right.",
    ),
    "weak_template": Cause("weak agreement with the gray-matter template", _PICTURE),
    "off_labels": Cause(
        "a map and a label image that do not fit each other", "Check that both are in one space."
    ),
    "out_of_view": Cause("regions outside the field of view", "Write the map in a larger box."),
    "nan_block": Cause("a solid block of missing voxels", _PICTURE),
    "empty_gray_matter": Cause("gray matter missing where it is expected", _PICTURE),
    "absent_regions": Cause("regions absent from the label image", "Check the label image."),
    # Against the cohort
    "duplicate": Cause(
        "the same data as another person", "Find out whose they are; replace or exclude the other."
    ),
    "many_missing": Cause("no value in many regions", _LOOK),
    "empty_regions": Cause("regions that are all but empty", _LOOK),
    "many_extreme": Cause("extreme in many regions", _LOOK),
    "odd_level": Cause(
        "too large or too small in most regions at once",
        "Check the unit, the voxel size and the ICV, and then the segmentation.",
    ),
    "weak_agreement": Cause("weak agreement with the cohort", _LOOK),
    "surface_holes": Cause("unusually many holes in FreeSurfer's surfaces", _LOOK),
    "poor_rating": Cause(
        "a quality rating that is missing or does not pass", "Rate, redo or exclude the scan."
    ),
    # Head size
    "no_icv": Cause("no ICV", "Add the ICV, or exclude the person."),
    "unreadable_icv": Cause("an ICV file that cannot be read", "Copy or write the file again."),
    "impossible_icv": Cause("an ICV that is impossible in any unit", "Correct the ICV."),
    "icv_below_brain": Cause("an ICV below the brain's own volume", "Correct the ICV."),
    "odd_brain_to_icv": Cause(
        "an odd ratio of brain tissue to ICV", "Check the ICV, and then the segmentation."
    ),
    "icvs_disagree": Cause(
        "two ICVs that disagree", "Check both, and that the rows are the same person's."
    ),
}


@dataclass
class Findings:
    """What the checks say of one person: `problems` fail them, and `flags` do not."""

    problems: list[Note] = field(default_factory=list)
    flags: list[Note] = field(default_factory=list)

    def fail(self, cause: str, text: str) -> None:
        self.problems.append(Note(cause, text))

    def flag(self, cause: str, text: str) -> None:
        self.flags.append(Note(cause, text))

    @property
    def status(self) -> str:
        return "failed" if self.problems else "flagged" if self.flags else "ok"

    @property
    def causes(self) -> list[str]:
        """What decided the `status`, each once."""
        return list(dict.fromkeys(note.cause for note in self.problems or self.flags))


def joined(notes: Iterable[Note]) -> str:
    return " | ".join(note.text for note in notes)
