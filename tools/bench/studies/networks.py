#!/usr/bin/env python3
"""Times `onnx` beside its peers, and compares its answers with ONNX Runtime's.

Give it ONNX files. Those that are named in CASES get the sizes and targets listed there, and others
a default size. The clfilter package must be importable, and each peer that is installed takes part.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import clfilter
import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from scipy import ndimage

RUN = Path(__file__).resolve().parents[3] / "build/tools/clfilter-run"
MOST_READY_SECONDS = 0.3
ROUNDS = 3

Samples = NDArray[np.float32]
# A timer runs its work a few times, and returns the median of the milliseconds.
Timer = Callable[[], float]


class Case(NamedTuple):
    """Sizes have the slowest axis first. A target is the least lead over the device's rival."""

    cpu_size: tuple[int, ...]
    gpu_size: tuple[int, ...]
    cpu_target: float = 0
    gpu_target: float = 0
    scale: float = 1  # The samples run from 0 to about this.


PICTURE, VOLUME = Case((512, 512), (1088, 1920)), Case((96, 96, 96), (256, 256, 256))
CASES = {
    "unet_2d": Case((720, 1280), (1088, 1920), 3),
    "unet_3d": Case((64, 64, 64), (128, 128, 128), 2, 1.6),
    "unet_3d_norm": Case((64, 64, 64), (128, 128, 128), 1.8, 1.4),
    "upscaler": Case((360, 640), (1080, 1920), 2, 1.3),
    "espcn_x3": Case((224, 224), (224, 224)),
    "deepcr": PICTURE._replace(scale=300),
    "unet_nuclei": PICTURE._replace(scale=4),
}
RIVALS = {"cpu": "OpenVINO f32", "gpu": "torch.compile"}


class Work(NamedTuple):
    path: Path
    model: onnx.ModelProto  # Its input has the image's size.
    image: Samples  # It has its channels last.
    batch: Samples  # This is the image as the model takes it.
    case: Case


def load(path: Path, device: str) -> Work:
    model = onnx.load(path)
    weights = {tensor.name for tensor in model.graph.initializer}
    port = next(port for port in model.graph.input if port.name not in weights)
    sizes = [size.dim_value for size in port.type.tensor_type.shape.dim]
    for each in model.graph.output:
        each.type.tensor_type.ClearField("shape")
    model.graph.ClearField("value_info")

    has_channels_first = sizes[1] > 0
    case = CASES.get(path.name.split(".")[0], PICTURE if len(sizes) == 4 else VOLUME)
    shape = (*(case.cpu_size if device == "cpu" else case.gpu_size), sizes[1] or sizes[-1])
    random = np.random.default_rng(0)
    blobs = ndimage.uniform_filter(random.random(shape, np.float32), [9] * (len(shape) - 1) + [1])
    blobs = (blobs - blobs.min()) / np.ptp(blobs) + random.normal(0, 0.03, shape)
    image = (case.scale * blobs).astype(np.float32)
    batch = np.moveaxis(image, -1, 0) if has_channels_first else image
    for size, length in zip(port.type.tensor_type.shape.dim, (1, *batch.shape), strict=True):
        size.dim_value = length
    return Work(path, model, image, np.ascontiguousarray(batch[None]), case)


def timer_of(run: Callable[[], Any], count: int) -> Timer:
    def seconds() -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    run()
    return lambda: 1e3 * statistics.median(seconds() for _ in range(count))


# ---- The peers ----


def onnx_runtime(work: Work) -> Callable[[], Samples]:
    """It runs on the CPU, unless its build for CUDA is installed."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(work.model.SerializeToString(), options)
    feed = {session.get_inputs()[0].name: work.batch}
    return lambda: np.asarray(session.run(None, feed)[0][0])


def openvino(work: Work, precision: str) -> Timer:
    import openvino

    core = openvino.Core()
    model = core.read_model(work.model.SerializeToString(), b"")
    compiled = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": precision})
    request = compiled.create_infer_request()
    return timer_of(lambda: request.infer([work.batch], share_inputs=True, share_outputs=True), 3)


def torch_operators(rank: int) -> dict[str, Callable[..., Any]]:
    """Each takes a node's attributes and inputs. They cover the networks that have targets."""
    import torch
    from torch.nn import functional as f

    conv, conv_up, pool = (
        getattr(f, f"{name}{rank}d") for name in ("conv", "conv_transpose", "max_pool")
    )
    return {
        "Conv": lambda a, x, w, b: conv(x, w, b, padding=a["pads"][0]),
        "ConvTranspose": lambda a, x, w: conv_up(x, w, stride=2),
        "MaxPool": lambda a, x: pool(x, 2),
        "Relu": lambda a, x: x.relu(),
        "LeakyRelu": lambda a, x: f.leaky_relu(x, a["alpha"]),
        "PRelu": lambda a, x, slopes: f.prelu(x, slopes.flatten()),
        "InstanceNormalization": lambda a, x, w, b: f.instance_norm(x, weight=w, bias=b),
        "Resize": lambda a, x, _: f.interpolate(x, scale_factor=2),
        "Concat": lambda a, *parts: torch.cat(parts, 1),
        "DepthToSpace": lambda a, x: f.pixel_shuffle(x, 2),
    }


def torch_compile(work: Work, answer: Samples) -> Timer:
    """It runs in half, with channels last, as a CUDA graph."""
    import torch

    rank = work.batch.ndim - 2
    layout = torch.channels_last if rank == 2 else torch.channels_last_3d

    def on_gpu(array: NDArray[Any]) -> Any:
        tensor = torch.tensor(array).cuda().half()
        return tensor.contiguous(memory_format=layout) if tensor.ndim == rank + 2 else tensor

    graph, operators = work.model.graph, torch_operators(rank)
    weights = {each.name: on_gpu(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
    for tensor in weights.values():
        torch._dynamo.mark_static_address(tensor)
    steps = [
        (
            operators[node.op_type],
            {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute},
            [name for name in node.input if name],
            node.output[0],
        )
        for node in graph.node
    ]
    first, last = graph.input[0].name, graph.output[0].name

    def network(x: Any) -> Any:
        values = weights | {first: x}
        for operator, attributes, inputs, output in steps:
            values[output] = operator(attributes, *(values[name] for name in inputs))
        return values[last]

    torch.backends.cudnn.benchmark = True
    torch.compiler.reset()
    compiled, x = torch.compile(network, mode="reduce-overhead", dynamic=False), on_gpu(work.batch)
    torch._dynamo.mark_static_address(x)

    def run() -> Any:
        with torch.no_grad():
            result = compiled(x)
        torch.cuda.synchronize()
        return result

    for _ in range(5):
        np.testing.assert_allclose(run()[0].float().cpu(), answer, 0, 0.02 * float(np.ptp(answer)))
    return timer_of(run, 30)


def peers(work: Work, device: str, answer: Samples) -> Iterator[tuple[str, Timer]]:
    makers: dict[str, Callable[[], Timer]] = {}
    if device == "cpu":
        makers[RIVALS["cpu"]] = lambda: openvino(work, "f32")
        makers["OpenVINO bf16"] = lambda: openvino(work, "bf16")
    elif work.case.cpu_target:
        makers[RIVALS["gpu"]] = lambda: torch_compile(work, answer)
    provider = onnxruntime.get_available_providers()[0].removesuffix("ExecutionProvider")
    name = "ONNX Runtime" + (" CUDA" if provider in ("Tensorrt", "CUDA") else " on the CPU")
    makers[name] = lambda: timer_of(onnx_runtime(work), 3 if device == "cpu" else 1)
    for name, make in makers.items():
        try:
            yield name, make()
        except ImportError as error:
            print(f"  {name} is left out: {error}")


# ---- clfilter ----


def own_timer(work: Work, device: str, stage: str, folder: Path) -> tuple[Timer, Samples, str]:
    """Returns a timer, the result with its channels first, and the device's name."""
    np.save(folder / "in.npy", work.image)
    axes = "zyxc"[-work.image.ndim :]
    words: list[str | Path] = [
        RUN,
        "--device",
        device,
        "-i",
        folder / "in.npy",
        "--axes",
        axes,
        stage,
    ]

    def run(*more: str | Path) -> str:
        done = subprocess.run([*words, *more], check=True, capture_output=True, text=True)
        if "warning" in done.stderr:
            print(" ", done.stderr.strip())
        return done.stdout + done.stderr

    def milliseconds() -> float:
        return float(
            re.findall(r"median (\S+) ms", run("--repeat", "3" if device == "cpu" else "30"))[0]
        )

    name = re.findall(r"resident, on (.*)", run("--repeat", "1", "-o", folder / "out.npy"))[0]
    result = np.load(folder / "out.npy")
    return milliseconds, np.moveaxis(result, -1, 0), name


def ready_seconds(work: Work) -> float:
    """Returns how long a model's first use takes in a process whose device is open already."""
    corner = work.image[(slice(16),) * (work.image.ndim - 1)]
    axes = "zyxc"[-corner.ndim :]
    clfilter.apply(corner, "relu", axes=axes)
    start = time.perf_counter()
    clfilter.apply(corner, f"onnx model='{work.path}'", axes=axes)
    return time.perf_counter() - start


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def study(work: Work, device: str, folder: Path, has_peers: bool) -> None:
    print(f"{work.path.name}, {'x'.join(map(str, work.image.shape[-2::-1]))}")
    answer = onnx_runtime(work)()
    stage = f"onnx model='{work.path}'"
    stages = {"clfilter": stage} | (
        {"clfilter f32": f"{stage} precision=f32"} if device == "gpu" else {}
    )
    timers, notes = {}, {}
    for name, text in stages.items():
        timers[name], result, on = own_timer(work, device, text, folder)
        error = abs(result.reshape(answer.shape) - answer).max() / np.ptp(answer)
        notes[name] = f"error {error:.1e} of the range, on {on}"
    if work.path.stem == "unet_2d":
        unet = "unet weights=rt_hdr_alb_nrm"
        timers["clfilter's unet"] = own_timer(work, device, unet, folder)[0]
    if has_peers:
        timers |= peers(work, device, answer)

    # The contestants take turns, so that a busy machine slows them alike.
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
    times = {name: statistics.median(each[name] for each in rounds) for name in timers}
    target = work.case.cpu_target if device == "cpu" else work.case.gpu_target
    for name, milliseconds in times.items():
        lead = milliseconds / times["clfilter"]
        note = notes.get(name, f"{lead:.2f}x")
        if name == RIVALS[device] and target:
            note += f" (target {target}x: {verdict(lead >= target)})"
        print(f"  {name:24} {milliseconds:9.3f} ms  {note}", flush=True)
    ready = ready_seconds(work)
    is_met = ready < MOST_READY_SECONDS
    print(f"  ready in {ready:.3f} s (target {MOST_READY_SECONDS}: {verdict(is_met)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=RIVALS)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--alone", action="store_true", help="time no peer")
    options = parser.parse_args()
    os.environ["CLFILTER_DEVICE"] = options.device
    with tempfile.TemporaryDirectory() as folder:
        for path in options.models:
            study(load(path, options.device), options.device, Path(folder), not options.alone)


if __name__ == "__main__":
    main()
