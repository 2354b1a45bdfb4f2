"""Renders a few spheres with OSPRay, and writes their RGBA floats.

Usage: ospray.py LIBRARY none|denoiser OUTPUT
"""

import ctypes
import sys
from ctypes import c_float, c_void_p
from pathlib import Path

WIDTH, HEIGHT = 200, 150
# These numbers are from OSPRay's enums.
IMAGE_OPERATION, GEOMETRIC_MODEL, INSTANCE, LIGHT = (0x8000000 + n for n in [107, 104, 108, 109])
VEC3F, RGBA32F, COLOR, NORMAL, ALBEDO = 6002, 3, 1, 16, 32

library, operation, output = sys.argv[1:]
ospray = ctypes.CDLL(library)


def osp(name, *args):
    """Calls a function of OSPRay's, and returns its result as a handle."""
    function = getattr(ospray, f"osp{name}")
    function.restype = c_void_p
    return c_void_p(function(*(arg.encode() if isinstance(arg, str) else arg for arg in args)))


def committed(handle, **lists):
    """Commits an object, after giving it lists that each have a type and one element."""
    for name, (kind, element) in lists.items():
        osp("SetObjectAsData", handle, name, kind, element)
    osp("Commit", handle)
    return handle


assert ospray.ospInit(None, None) == 0 and ospray.ospLoadModule(b"denoiser") == 0
centres = (c_float * 12)(-1.1, 0, 4, 0, 0.9, 4.6, 1.1, 0, 4, 0, -1.2, 3.8)
spheres = osp("NewGeometry", "sphere")
positions = osp("NewSharedData1D", centres, VEC3F, ctypes.c_uint64(4))
osp("SetObject", spheres, "sphere.position", positions)
osp("SetFloat", spheres, "radius", c_float(0.8))
model = osp("NewGeometricModel", committed(spheres))
osp("SetObject", model, "material", committed(osp("NewMaterial", "obj")))
group = committed(osp("NewGroup"), geometry=(GEOMETRIC_MODEL, committed(model)))
world = committed(
    osp("NewWorld"),
    instance=(INSTANCE, committed(osp("NewInstance", group))),
    light=(LIGHT, committed(osp("NewLight", "ambient"))),
)
camera = osp("NewCamera", "perspective")
osp("SetFloat", camera, "aspect", c_float(WIDTH / HEIGHT))
frame = osp("NewFrameBuffer", WIDTH, HEIGHT, RGBA32F, COLOR | NORMAL | ALBEDO)
if operation != "none":
    committed(
        frame, imageOperation=(IMAGE_OPERATION, committed(osp("NewImageOperation", operation)))
    )
renderer = committed(osp("NewRenderer", "pathtracer"))
osp("RenderFrameBlocking", committed(frame), renderer, committed(camera), world)
Path(output).write_bytes(ctypes.string_at(osp("MapFrameBuffer", frame, COLOR), WIDTH * HEIGHT * 16))
