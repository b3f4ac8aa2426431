"""The methods text of the regional measures: where they came from, and all that changed them."""

from collections.abc import Iterator

from graysift.errors import counted
from graysift.imaging.causes import CAUSES
from graysift.report import cohort
from graysift.report.results import Results
from graysift.report.wording import conditions, listed, people

REFERENCES = {
    "Avants et al., 2008": "Avants BB, Epstein CL, Grossman M, Gee JC (2008). Symmetric "
    "diffeomorphic image registration with cross-correlation: evaluating automated labeling of "
    "elderly and neurodegenerative brain. Medical Image Analysis 12(1), 26–41.",
    "Rorden & Brett, 2000": "Rorden C, Brett M (2000). Stereotaxic display of brain lesions. "
    "Behavioural Neurology 12(4), 191–200.",
    "Tzourio-Mazoyer et al., 2002": "Tzourio-Mazoyer N, et al. (2002). Automated anatomical "
    "labeling of activations in SPM using a macroscopic anatomical parcellation of the MNI MRI "
    "single-subject brain. NeuroImage 15(1), 273–289.",
}
_MAPS = {
    "modulated": "modulated gray-matter maps in MNI space",
    "modulated_nonlinear": "gray-matter maps in MNI space, modulated for the nonlinear warp only",
    "unmodulated": "unmodulated gray-matter maps in MNI space, and so reflect concentration",
    "native": "gray-matter maps in native space",
}
_BUILTIN = {
    "aal": "the AAL atlas ({}; Tzourio-Mazoyer et al., 2002)",
    "brodmann": "MRIcron's Brodmann atlas, split at the midline ({}; Rorden & Brett, 2000)",
}
_HEAD_SIZE = {
    "ratio": "Each value was divided by the person's intracranial volume (ICV).",
    "residual": "Each region was regressed on intracranial volume (ICV) across everyone measured, "
    "and taken at the mean ICV.",
    "none": "Values were not divided by, or regressed on, intracranial volume at this step.",
}


def paragraphs(results: Results) -> Iterator[str]:
    yield " ".join(_images(results) if results.config["images"] else _tables(results))
    yield " ".join([*_selection(results), *_checks(results), *_head_size(results)])


def _tables(results: Results) -> Iterator[str]:
    assert results.regions is not None and results.steps is not None
    regions, steps = counted(len(results.regions), "regional measure"), results.steps
    measured = people(len(results.with_status("ok", "flagged")))
    yield f"Ready-made tables gave {regions} of {measured}."
    if dropped := [f"{count:,} ({kind})" for kind, count in steps.dropped_columns.items()]:
        yield f"Columns that were no region were set aside: {listed(dropped)}."
    if steps.zeros_as_missing:
        yield f"Zeros were taken as missing values, in {counted(steps.zeros_as_missing, 'cell')}."


def _images(results: Results) -> Iterator[str]:
    assert results.regions is not None
    images, sizes = results.config["images"], results.regions["atlas"].value_counts()
    measured = people(len(results.with_status("ok", "flagged")))
    yield f"Regional volumes of {measured} came from {_MAPS[images['kind']]}."
    atlases = []
    for name, atlas in results.config["atlases"].items():
        regions = counted(sizes.get(name, 0), "region")
        if atlas == "builtin":
            atlases.append(_BUILTIN[name].format(regions))
        elif "image" in results.checksums[name]:
            split = ", split at the midline" if atlas["split_hemispheres"] else ""
            atlases.append(f"the atlas “{name}”{split} ({regions})")
        else:
            atlases.append(f"each person's own label image “{name}” ({regions})")
    yield f"Regions were those of {listed(atlases)}."
    yield from _templates(results)
    if images["label"] is not None:
        summed = f"the voxels labelled {images['label']}"
    elif images["threshold"] is not None:
        summed = f"the voxels above {images['threshold']:g}"
    else:
        summed = "the map's values"
    yield f"A region's volume was the sum of {summed} within it, times the volume of a voxel."
    if images["deformation"]:
        yield "MNI atlases were carried to native space by each person's own deformation field."
    else:
        yield "Maps were not resampled: a voxel counted by the fraction of it inside the region."


def _templates(results: Results) -> Iterator[str]:
    assert results.steps is not None
    steps, config = results.steps, results.config
    if steps.map_template:
        yield f"By their file names, the maps were in the space of {steps.map_template}."
    elif config["images"]["kind"] != "native":
        yield "The maps' file names did not say which MNI template they were registered to."
    for name, template in steps.atlas_templates.items():
        if config["atlases"][name] != "builtin" and "image" in results.checksums[name]:
            space = (
                f"in the space of {template}" if template else "on a template that it did not name"
            )
            yield f"The atlas “{name}” was {space}."
    if builtin := [name for name, atlas in config["atlases"].items() if atlas == "builtin"]:
        names = listed("AAL" if name == "aal" else name.title() for name in builtin)
        yield (
            f"{names}, drawn on Colin27, had been registered to "
            f"{steps.atlas_templates[builtin[0]]} with ANTs SyN (Avants et al., 2008)."
        )


def _selection(results: Results) -> Iterator[str]:
    if where := (results.config["images"] or results.config["measures"])["where"]:
        yield f"Only people with {conditions(where)} were measured."
    if results.excluded:
        yield f"The study's own list of exclusions held {people(len(results.excluded))}."
    if results.config["missing"]:
        yield "The study's own codes for missing values were taken as missing."


def _checks(results: Results) -> Iterator[str]:
    assert results.scans is not None and results.steps is not None
    steps = results.steps
    if checks := [CAUSES[name].label for name in steps.checks]:
        yield f"Automatic checks looked for: {'; '.join(checks)}."
    if steps.within_sites:
        sites = counted(steps.within_sites, "site")
        yield f"These checks also compared people within each of {sites}."
    if ratings := results.config["quality"]["pass_if"]:
        yield f"Anyone without {conditions(ratings)} was flagged."
    outcomes: dict[str, list[str]] = {}
    for outcome, cause, count in cohort.check_counts(results.scans):
        outcomes.setdefault(outcome, []).append(f"{cause.label}: {count:,}")
    if absent := outcomes.get("not measured"):
        yield f"Some people had nothing to measure ({'; '.join(absent)})."
    if failed := outcomes.get("failed"):
        yield f"Those who failed a check were left out ({'; '.join(failed)})."
    if flags := outcomes.get("flagged"):
        flagged = people(len(results.with_status("flagged")))
        yield f"The checks flagged {flagged}, who stayed in the analysis ({'; '.join(flags)})."
    if checks and not failed and not flags:
        yield "Nobody failed a check or was flagged."


def _head_size(results: Results) -> Iterator[str]:
    assert results.steps is not None
    yield _HEAD_SIZE[results.config["icv"]["method"]]
    if undivided := results.steps.undivided_regions:
        yield f"Thicknesses ({counted(undivided, 'region')}) were left undivided."
