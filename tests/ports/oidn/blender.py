"""Renders two frames of Blender's cube on a floor, as FOLDER/1.exr and FOLDER/2.exr.

Usage: blender.py none|cycles|compositor FOLDER
The first argument says what denoises them.
"""

import sys
from pathlib import Path

import bpy

denoiser, folder = sys.argv[1:]
bpy.ops.mesh.primitive_plane_add(size=30, location=(0, 0, -1))
bpy.ops.mesh.primitive_monkey_add(location=(1, -2.2, 0))
scene = bpy.context.scene
scene.render.engine = "CYCLES"
scene.render.resolution_x, scene.render.resolution_y = 200, 150
scene.render.image_settings.file_format = "OPEN_EXR"
scene.render.image_settings.color_depth = "32"
scene.render.filepath = str(Path(folder, "#").resolve())
scene.frame_end = 2
scene.cycles.samples = 2
scene.cycles.use_animated_seed = True
scene.cycles.use_denoising = denoiser == "cycles"

if denoiser == "compositor":
    scene.view_layers[0].cycles.denoising_store_passes = True
    scene.use_nodes = True
    nodes, links = scene.node_tree.nodes, scene.node_tree.links
    passes, node = nodes["Render Layers"].outputs, nodes.new("CompositorNodeDenoise")
    links.new(passes["Image"], node.inputs["Image"])
    for guide in ["Albedo", "Normal"]:
        links.new(passes[f"Denoising {guide}"], node.inputs[guide])
    links.new(node.outputs["Image"], nodes["Composite"].inputs["Image"])

bpy.ops.render.render(animation=True)
