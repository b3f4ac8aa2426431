"""The regions that FreeSurfer and ENIGMA name, and what is measured in each."""

import re

THICKNESS = "thicknesses"
CORTICAL_VOLUME = "cortical volumes"
SUBCORTICAL_VOLUME = "subcortical volumes"

# R turns `Left-Putamen` into `Left.Putamen`, and `3rd-Ventricle` into `X3rd.Ventricle`.
_KINDS = {
    THICKNESS: r"[lr]h?_.+_thick(ness|avg)",
    "surface areas": r"[lr]h?_.+_(area|surfavg)",
    CORTICAL_VOLUME: r"[lr]h_.+_volume",
    SUBCORTICAL_VOLUME: r"(left|right).(lateral.ventricle|inf.lat.vent|thalamus(.proper)?|caudate"
    r"|cerebellum.(white.matter|cortex)|putamen|pallidum|hippocampus|amygdala|accumbens.area"
    r"|ventraldc|vessel|choroid.plexus)|x?(3rd|4th|5th).ventricle|brain.stem|csf|optic.chiasm"
    r"|((left|right).)?(non.)?wm.hypointensities|cc_((mid_)?(posterior|anterior)|central)"
    r"|[lr](latvent|thal|caud|put|pal|hippo|amyg|accumb)",
}


def known_kind(name: object) -> str | None:
    """What a column measures, if it is named as FreeSurfer or ENIGMA names a region.

    >>> known_kind("lh_cuneus_thickness"), known_kind("Lhippo"), known_kind("mmse")
    ('thicknesses', 'subcortical volumes', None)
    """
    folded = str(name).casefold()
    return next((kind for kind, names in _KINDS.items() if re.fullmatch(names, folded)), None)


def is_thickness(name: object) -> bool:
    return "thick" in str(name).casefold()
