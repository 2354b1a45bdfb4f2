"""Small files with much metadata, written by NiBabel and tifffile."""

import nibabel
import numpy as np
import tifffile
from harness import noise

AFFINE = np.array([[0, -1.5, 0, 20], [0.5, 0, 0, -30], [0, 0, 2, 7], [0, 0, 0, 1]])


def write_nifti(frames=None, description=""):
    """Writes a turned volume of 12x10x8 voxels, or a series of such, and returns the path."""
    scan = nibabel.Nifti1Image(noise((12, 10, 8, frames) if frames else (12, 10, 8)), AFFINE)
    scan.header.set_xyzt_units("mm", "sec")
    scan.header["pixdim"][4] = 2.5 if frames else 1
    scan.header["descrip"] = description
    scan.to_filename("in.nii.gz")
    return "in.nii.gz"


def write_ome():
    """Writes a series of 4 frames with 3 named channels and 5 slices, and returns the path."""
    metadata = {"axes": "TCZYX", "TimeIncrement": 5, "Channel": {"Name": ["DAPI", "GFP", "RFP"]}}
    metadata |= {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2}
    stack = noise((4, 3, 5, 6, 7), "u2")
    tifffile.imwrite("in.ome.tif", stack, photometric="minisblack", metadata=metadata)
    return "in.ome.tif"
