"""Voxel maps of where a subset of a group is abnormal, with family-wise control."""
