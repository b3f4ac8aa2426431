"""The settings of a voxel-wise test, checked in the same way for the config and for Python."""

from pydantic import Field

from graysift import limits
from graysift.errors import InputError, suggestion
from graysift.settings import Count, Section, Texts

# The largest inputs. A value, which is one voxel of one person, takes 6 bytes.
MOST_ALONG_AN_AXIS = 512
MOST_VOXELS = 2_500_000
MOST_VALUES = 3_000_000_000

NATIVE = (
    "voxels are compared between people, so the maps must be in MNI space, and these are of kind "
    "`native`. Use the warped maps (SPM's mwc1*, CAT12's mwp1*), or rank regions, which takes "
    "native maps"
)


class VoxelSettings(Section):
    """The settings of `rank_voxels`, beside the groups that are compared."""

    smoothing: float = Field(6, ge=0, le=30)
    methods: Texts | None = None
    permutations: Count = Field(5_000, ge=0, le=limits.PERMUTATIONS)

    def methods_for(self, compared: int) -> list[str]:
        """The methods that run for a reference group and `compared` others."""
        valid = ["mixture", "t" if compared == 1 else "f"]
        choices = f"With {compared + 1} groups, voxels take `mixture` and `{valid[1]}`."
        if self.methods == []:
            raise InputError(f"methods: the list is empty. {choices}")
        for name in self.methods or ():
            if name not in valid:
                raise InputError(
                    f"methods: `{name}` cannot be used here.{suggestion(name, valid)} {choices}"
                )
        return [name for name in valid if name in (self.methods or valid)]
