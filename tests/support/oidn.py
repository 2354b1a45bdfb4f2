"""Calls OIDN's C interface through ctypes, and computes in NumPy what its filters must give.

OIDN_LIBRARY may name OIDN's own library, to check that the tests expect what it does.
"""

import ctypes
import os
from ctypes import POINTER, c_bool, c_char_p, c_double, c_float, c_int, c_size_t, c_void_p
from pathlib import Path

import numpy as np
from harness import BUILD, noise
from networks import random_network, unet, write_tza

LAUNCHER, HOST = BUILD / "tools/clfilter-oidn", BUILD / "tests/test-oidn-host"
LIBRARY = os.environ.get("OIDN_LIBRARY", BUILD / "tools/oidn/libOpenImageDenoise.so.2")

UNKNOWN, INVALID_ARGUMENT, INVALID_OPERATION, OUT_OF_MEMORY, UNSUPPORTED, CANCELLED = range(1, 7)
DEFAULT, CPU, SYCL, CUDA, HIP, METAL = range(6)
HOST_STORAGE, DEVICE_STORAGE, MANAGED_STORAGE = 1, 2, 3
FAST, BALANCED, HIGH = 4, 5, 6
FLOAT3 = 3

ErrorCallback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
ProgressCallback = ctypes.CFUNCTYPE(c_bool, c_void_p, c_double)

# Each function has a letter for its result, and then one for each argument.
TYPES = {"-": None, "b": c_bool, "i": c_int, "f": c_float, "z": c_size_t, "p": c_void_p}
TYPES |= {"s": c_char_p, "m": POINTER(c_char_p)}
FUNCTIONS = """
    GetNumPhysicalDevices:i GetPhysicalDeviceBool:bis GetPhysicalDeviceInt:iis
    GetPhysicalDeviceString:sis GetPhysicalDeviceData:pisp IsCPUDeviceSupported:b
    IsCUDADeviceSupported:bi IsHIPDeviceSupported:bi IsSYCLDeviceSupported:bp
    IsMetalDeviceSupported:bp NewDevice:pi NewDeviceByID:pi NewDeviceByUUID:pp NewDeviceByLUID:pp
    NewDeviceByPCIAddress:piiii NewCUDADevice:pppi NewHIPDevice:pppi NewSYCLDevice:ppi
    NewMetalDevice:ppi RetainDevice:-p ReleaseDevice:-p CommitDevice:-p SyncDevice:-p
    SetDeviceBool:-psb SetDeviceInt:-psi GetDeviceBool:bps GetDeviceInt:ips
    SetDeviceErrorFunction:-ppp GetDeviceError:ipm NewBuffer:ppz NewBufferWithStorage:ppzi
    NewSharedBuffer:pppz NewSharedBufferFromFD:ppiiz NewSharedBufferFromWin32Handle:ppippz
    NewSharedBufferFromMetal:ppp GetBufferSize:zp GetBufferStorage:ip GetBufferData:pp
    ReadBuffer:-pzzp ReadBufferAsync:-pzzp WriteBuffer:-pzzp WriteBufferAsync:-pzzp RetainBuffer:-p
    ReleaseBuffer:-p NewFilter:pps RetainFilter:-p ReleaseFilter:-p CommitFilter:-p
    SetFilterImage:-pspizzzzz SetSharedFilterImage:-pspizzzzz UnsetFilterImage:-ps
    SetSharedFilterData:-pspz UpdateFilterData:-ps UnsetFilterData:-ps SetFilterBool:-psb
    SetFilterInt:-psi SetFilterFloat:-psf GetFilterBool:bps GetFilterInt:ips GetFilterFloat:fps
    SetFilterProgressMonitorFunction:-ppp ExecuteFilter:-p ExecuteFilterAsync:-p
    ExecuteSYCLFilterAsync:-ppip NewSharedSemaphoreFromFD:ppii
    NewSharedSemaphoreFromWin32Handle:ppipp SignalSemaphoresAsync:-pppi WaitSemaphoresAsync:-ppppi
    RetainSemaphore:-p ReleaseSemaphore:-p
"""
SIGNATURES = dict(entry.split(":") for entry in FUNCTIONS.split())


class Library:
    """Has OIDN's functions without their prefix. They take text and arrays for pointers."""

    def __getattr__(self, name):
        if name not in SIGNATURES:
            raise AttributeError(name)
        function = getattr(ctypes.CDLL(str(LIBRARY)), f"oidn{name}")
        function.restype, *function.argtypes = (TYPES[letter] for letter in SIGNATURES[name])

        def pointed(value):
            if isinstance(value, np.ndarray):
                return value.ctypes.data
            return value.encode() if isinstance(value, str) else value

        return lambda *args: function(*map(pointed, args))


api = Library()


def read_error(device=None):
    """Returns and clears the code and the message of this thread's error."""
    message = c_char_p(b"stale")
    code = api.GetDeviceError(device, message)
    assert (message.value is None) == (code == 0)
    return code, (message.value or b"").decode()


def error(device=None):
    return read_error(device)[0]


def new_device():
    device = api.NewDevice(CPU)
    api.CommitDevice(device)
    assert device, read_error()
    return device


def layout_of(image):
    """Returns the format, the size, an offset of 0 and the strides of a yxc array."""
    height, width, channels = image.shape
    return channels + 256 * (image.dtype == "f2"), width, height, 0, *image.strides[1::-1]


def configure(filter, **values):
    """Sets images, weights and numbers, by their names. The caller keeps the arrays alive."""
    for name, value in values.items():
        if name == "weights":
            api.SetSharedFilterData(filter, name, value, value.nbytes)
        elif isinstance(value, np.ndarray):
            api.SetSharedFilterImage(filter, name, value, *layout_of(value))
        else:
            (api.SetFilterFloat if isinstance(value, float) else api.SetFilterInt)(
                filter, name, value
            )


def denoise(device, kind="RT", **values):
    """Runs a new filter once, and returns its output, which is a new array unless it is given."""
    main = next(values[name] for name in ["color", "albedo", "normal"] if name in values)
    values.setdefault("output", np.full(main.shape, np.nan, main.dtype))
    filter = api.NewFilter(device, kind)
    configure(filter, **values)
    api.CommitFilter(filter)
    api.ExecuteFilter(filter)
    api.ReleaseFilter(filter)
    assert read_error(device) == (0, "")
    return values["output"]


def small_weights(channels, graph="base", gain=0.3):
    """Writes random weights to weights.tza, and returns them. The gain keeps results in range."""
    tensors = random_network(graph, channels)
    for name in list(tensors)[-2:]:
        tensors[name] = np.abs(tensors[name]) * np.float16(gain / (1 if "bias" in name else 4))
    return write_tza("weights.tza", tensors)


def installed_folder():
    """Returns the folder that clfilter-weights installs in."""
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(os.environ.get("CLFILTER_WEIGHTS") or Path(data, "clfilter/weights"))


def frame_for_host():
    """Writes the files that tests/tools/oidn/host.c reads, and returns its right result."""
    frame = noise((24, 40, 19))
    frame.tofile("frame.raw")
    return frame, expected(small_weights(6), "hdr", frame[..., 1:4], frame[..., 8:11])


def assert_host_denoised(frame, exact):
    """Asserts that the host's result has the colour denoised, and all else as it was."""
    result = np.fromfile("result.raw", "f4").reshape(frame.shape)
    assert_close(result[..., 1:4], exact)
    result[..., 1:4] = frame[..., 1:4]
    np.testing.assert_array_equal(result, frame)


# ---- The right answer ----

MOST = float(np.finfo("f4").max)
PU_RANGE = 3.13511904
IS_CPU = os.environ["CLFILTER_DEVICE"] == "cpu"
LEAST_PSNR = 100 if IS_CPU else 65


def piecewise(x, limits, *functions):
    with np.errstate(all="ignore"):
        values = [function(x) for function in functions]
    return np.select([x <= limit for limit in limits], values[:-1], values[-1])


def encode_srgb(y):
    return piecewise(y, [0.0031308], lambda y: 12.92 * y, lambda y: 1.055 * y ** (1 / 2.4) - 0.055)


def decode_srgb(x):
    return piecewise(x, [0.04045], lambda x: x / 12.92, lambda x: ((x + 0.055) / 1.055) ** 2.4)


def encode_hdr(y):
    return piecewise(
        y,
        [1.57945760e-6, 0.0322087631],
        lambda y: 1412.83765 * y / PU_RANGE,
        lambda y: (1.64593172 * y**0.431384981 - 0.00294139609) / PU_RANGE,
        lambda y: (0.192653254 * np.log(y + 0.00626026094) + 0.998620152) / PU_RANGE,
    )


def decode_hdr(x):
    return piecewise(
        x * PU_RANGE,
        [0.00223151711, 0.370974749],
        lambda x: x / 1412.83765,
        lambda x: ((x + 0.00294139609) / 1.64593172) ** (1 / 0.431384981),
        lambda x: np.exp((x - 0.998620152) / 0.192653254) - 0.00626026094,
    )


# Each mode has a range, a transfer function and its inverse.
MODES = {
    "hdr": (0, MOST, encode_hdr, decode_hdr),
    "ldr": (0, 1, encode_srgb, decode_srgb),
    "encoded": (0, 1, np.array, np.array),
    "signed": (-1, 1, lambda y: y / 2 + 0.5, np.array),
    "log": (0, MOST, lambda y: np.log1p(y) / np.log(65505), lambda x: np.expm1(x * np.log(65505))),
}


def clean(image, least, most):
    return np.clip(np.where(np.isnan(image), 0, image), least, most)


def three_channels(image):
    return image.astype(float)[..., np.minimum([0, 1, 2], image.shape[2] - 1)]


def exposure(color):
    luminance = clean(color, 0, MOST) @ [0.212671, 0.715160, 0.072169]
    rows, columns = (
        [slice(i * side // count, (i + 1) * side // count) for i in range(count)]
        for side in luminance.shape
        for count in [-(-side // 16)]
    )
    means = np.array([luminance[y, x].mean() for y in rows for x in columns])
    return 0.18 / 2 ** np.log2(means[means > 1e-8]).mean()


def expected(tensors, mode, main, albedo=None, normal=None, scale=None):
    """Returns OIDN's result, before it is rounded to the output's type."""
    least, most, encode, decode = MODES[mode]
    if scale is None:
        scale = exposure(three_channels(main)) if most > 1 else 1
    planes = [encode(clean(scale * three_channels(main), least, most))]
    if albedo is not None:
        planes.append(clean(three_channels(albedo), 0, 1))
    if normal is not None:
        planes.append(clean(three_channels(normal), -1, 1) / 2 + 0.5)
    out = decode(unet(np.dstack(planes), tensors).astype(float))
    out = out.mean(2, keepdims=True) if main.shape[2] == 1 else out[..., : main.shape[2]]
    return np.clip(2 * out - 1 if least < 0 else out, least, most) * (1 / scale if scale else 0)


def psnr(actual, right, is_hdr=True):
    a, b = (x / (1 + x) if is_hdr else x for x in [actual.astype(float), right.astype(float)])
    return -10 * np.log10(max(np.mean((a - b) ** 2), 1e-30))


def assert_close(actual, exact):
    """Allows for sums in float32, or in float16 on a GPU, and for the output's own rounding."""
    tolerance = 2e-4 if IS_CPU else 3e-2
    tolerance += np.finfo(actual.dtype).eps / 2
    np.testing.assert_allclose(actual, exact, tolerance, 0.1 * tolerance * np.abs(exact).mean())
