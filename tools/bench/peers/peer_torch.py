"""PyTorch, running the denoiser's base network under torch.compile, in half and with channels last.

What goes before and after the network is done only to check the answer, and is not timed.
"""

import os
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from workload import BASE_NETWORK, Samples, Way, Workload

NAME = "torch.compile"
HEIGHT = 1080
WARM_UP_RUNS = 5
# This is the value of the perceptual transfer function at the largest half.
PERCEPTUAL_RANGE = 3.13511904


def prepare(_kind: str, device: str) -> str:
    if torch.cuda.get_device_name() != device:
        raise RuntimeError(f"CUDA runs on {torch.cuda.get_device_name()}, not on {device}")
    torch.backends.cudnn.benchmark = True
    return f"PyTorch {torch.__version__}"


def load_weights() -> dict[str, torch.Tensor]:
    """Reads the tensors of the installed TZA file onto the GPU."""
    user = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "clfilter/weights")
    archive = Path(os.environ.get("CLFILTER_WEIGHTS") or user, "rt_hdr_alb_nrm.tza").read_bytes()
    at = struct.unpack_from("<Q", archive, 4)[0] + 4
    tensors = {}
    while at < len(archive):
        length = struct.unpack_from("<H", archive, at)[0]
        rank = archive[at + 2 + length]
        entry = struct.Struct(f"<2x{length}sx{rank}I{rank + 1}xQ")
        name, *shape, start = entry.unpack_from(archive, at)
        values = np.frombuffer(archive, "<f2", int(np.prod(shape)), start).reshape(shape)
        layout = torch.channels_last if rank == 4 else torch.contiguous_format
        tensors[name.decode()] = torch.tensor(values).cuda().contiguous(memory_format=layout)
        at += entry.size
    return tensors


def network(weights: dict[str, torch.Tensor], x: torch.Tensor) -> torch.Tensor:
    def layer(name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.conv2d(x, weights[f"{name}.weight"], weights[f"{name}.bias"], 1, 1).relu()

    skipped = [x]
    x = layer("enc_conv0", x)
    for level in range(1, 5):
        x = functional.max_pool2d(layer(f"enc_conv{level}", x), 2)
        skipped.append(x)
    x = layer("enc_conv5b", layer("enc_conv5a", x))
    for level in range(4, 0, -1):
        x = torch.cat([functional.interpolate(x, scale_factor=2), skipped[level - 1]], 1)
        x = layer(f"dec_conv{level}b", layer(f"dec_conv{level}a", x))
    return layer("dec_conv0", x)


def ways(work: Workload) -> Iterator[Way]:
    # Each shape takes long to compile, so only the one with a target is timed.
    height, width, _ = work.ours.shape
    if (work.size, height) != (BASE_NETWORK, HEIGHT):
        return
    color, albedo, normal = torch.tensor(work.image).cuda().permute(0, 3, 1, 2)
    # The exposure and the transfer function are Open Image Denoise's.
    luminance = 0.212671 * color[0] + 0.715160 * color[1] + 0.072169 * color[2]
    bins = functional.adaptive_avg_pool2d(luminance[None], (-(-height // 16), -(-width // 16)))
    scale = 0.18 / bins.log2().mean().exp2()
    y = scale * color
    dim = torch.where(y <= 1.5794576e-6, 1412.83765 * y, 1.64593172 * y**0.431384981 - 0.002941396)
    encoded = torch.where(
        y <= 0.0322087631, dim, 0.192653254 * (y + 0.006260261).log() + 0.99862015
    )
    x = torch.cat([encoded / PERCEPTUAL_RANGE, albedo, normal / 2 + 0.5])[None].half()
    x = functional.pad(x, (0, -width % 16, 0, -height % 16))
    x = x.contiguous(memory_format=torch.channels_last)
    weights = load_weights()
    compiled = torch.compile(lambda: network(weights, x), mode="reduce-overhead")
    for tensor in [x, *weights.values()]:
        torch._dynamo.mark_static_address(tensor)  # Otherwise each run would copy the tensor.

    def run() -> torch.Tensor:
        with torch.inference_mode():
            output = compiled()
        torch.cuda.synchronize()
        return output

    def result() -> Samples:
        v = run()[0, :, :height, :width].float() * PERCEPTUAL_RANGE
        dim = ((v + 0.002941396) / 1.64593172) ** (1 / 0.431384981)
        bright = ((v - 0.99862015) / 0.192653254).exp() - 0.006260261
        y = torch.where(v <= 0.002231517, v / 1412.83765, torch.where(v <= 0.37097475, dim, bright))
        return np.asarray((y / scale).permute(1, 2, 0).cpu(), np.float32)

    for _ in range(WARM_UP_RUNS):  # PyTorch compiles, and then records a CUDA graph.
        run()
    yield Way(run, result, does_other_work=True)
