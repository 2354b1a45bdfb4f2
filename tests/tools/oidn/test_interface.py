"""The objects, parameters and errors of libOpenImageDenoise."""

import math
import threading

import numpy as np
import oidn
import pytest
from harness import call, noise
from oidn import INVALID_ARGUMENT, INVALID_OPERATION, api, configure, error, read_error

# Python cannot load a sanitized library. test_host.py runs the library under the sanitizers.
pytestmark = pytest.mark.unsanitized

IMAGE = noise((4, 5, 3))


@pytest.fixture
def filter(device):
    filter = api.NewFilter(device, "RT")
    yield filter
    api.ReleaseFilter(filter)


def test_it_exports_the_interface_and_nothing_else():
    exported = call("nm", "-Dj", "--defined-only", oidn.LIBRARY).stdout.split()
    assert sorted(exported) == sorted(f"oidn{name}" for name in oidn.SIGNATURES)
    assert len(exported) == 70
    assert "soname: [libOpenImageDenoise.so.2]" in call("readelf", "-d", oidn.LIBRARY).stdout


def test_a_null_handle_is_an_invalid_argument():
    for name, letters in oidn.SIGNATURES.items():
        makes_device = name.startswith("New") and "Device" in name
        if letters[1:2] == "p" and not makes_device and not name.endswith(("Supported", "Error")):
            args = [{"s": "hdr", "p": None}.get(letter, 0) for letter in letters[1:]]
            assert not getattr(api, name)(*args)
            assert error() == INVALID_ARGUMENT, name


def test_a_null_name_is_an_invalid_argument(device, filter):
    for name, letters in oidn.SIGNATURES.items():
        if letters[1:3] == "ps":
            handle = device if "Device" in name or name == "NewFilter" else filter
            args = [None if letter == "p" else 0 for letter in letters[3:]]
            assert not getattr(api, name)(handle, None, *args)
            assert error(device) == INVALID_ARGUMENT, name


# ---- Devices ----


def test_the_physical_device():
    assert api.GetNumPhysicalDevices() == 1 and api.IsCPUDeviceSupported()
    assert api.GetPhysicalDeviceInt(0, "type") == oidn.CPU
    assert not any(api.GetPhysicalDeviceBool(0, f"{x}Supported") for x in ["luid", "pciAddress"])
    assert error() == 0
    for function, *args in [
        (api.GetPhysicalDeviceInt, 1, "type"),
        (api.GetPhysicalDeviceInt, 0, "pciBus"),
        (api.GetPhysicalDeviceString, -1, "name"),
        (api.GetPhysicalDeviceString, 0, None),
        (api.GetPhysicalDeviceData, 0, "luid", None),
        (api.NewDeviceByID, 1),
        (api.NewDeviceByUUID, np.ones(16, "u1")),
        (api.NewDeviceByLUID, np.ones(8, "u1")),
        (api.NewDeviceByPCIAddress, 0, 0, 0, 0),
    ]:
        assert not function(*args) and error() == INVALID_ARGUMENT, args
    assert b"clfilter" in api.GetPhysicalDeviceString(0, "name")


def test_other_interfaces_are_unsupported_hardware():
    for kind in [oidn.SYCL, oidn.CUDA, oidn.HIP, oidn.METAL]:
        assert not api.NewDevice(kind) and error() == oidn.UNSUPPORTED
    assert not api.NewDevice(6) and error() == oidn.UNKNOWN
    ids, streams = np.zeros(1, "i4"), np.zeros(1, "u8")
    for function, *args in [
        (api.NewCUDADevice, ids, streams, 1),
        (api.NewHIPDevice, ids, streams, 1),
        (api.NewSYCLDevice, streams, 1),
        (api.NewMetalDevice, streams, 1),
    ]:
        assert not function(*args) and error() == oidn.UNSUPPORTED
    assert not api.IsCUDADeviceSupported(0) and not api.IsHIPDeviceSupported(0)
    assert not api.IsSYCLDeviceSupported(streams) and not api.IsMetalDeviceSupported(streams)


def test_external_memory_and_events_are_refused(device, filter):
    assert not api.NewSharedBufferFromFD(device, 1, -1, 16) and error(device) == INVALID_ARGUMENT
    assert not api.NewSharedSemaphoreFromFD(device, 1, -1) and error(device) == INVALID_ARGUMENT
    for function, *args in [
        (api.NewSharedBufferFromMetal, device, None),
        (api.SignalSemaphoresAsync, device, None, None, 0),
        (api.WaitSemaphoresAsync, device, None, None, None, 0),
        (api.ExecuteSYCLFilterAsync, filter, None, 0, None),
    ]:
        assert not function(*args) and error(device) == INVALID_OPERATION, args


def test_the_parameters_of_a_device(device):
    values = {"type": oidn.CPU, "version": 20501, "versionMajor": 2, "versionMinor": 5}
    values |= {"versionPatch": 1, "systemMemorySupported": 1, "managedMemorySupported": 1}
    values |= {"externalMemoryTypes": 0, "externalSemaphoreTypes": 0, "verbose": 0}
    assert {name: api.GetDeviceInt(device, name) for name in values} == values
    assert api.GetDeviceBool(device, "version") is True
    assert api.GetDeviceInt(device, "numThreads") > 0 and error(device) == 0
    assert api.GetDeviceInt(device, "colour") == 0 and error(device) == INVALID_ARGUMENT


def test_variables_override_the_host(monkeypatch):
    monkeypatch.setenv("OIDN_NUM_THREADS", "3")
    device = api.NewDeviceByID(0)
    api.SetDeviceInt(device, "numThreads", 7)
    api.SetDeviceBool(device, "setAffinity", False)
    api.SetDeviceInt(device, "colour", 1)
    assert [api.GetDeviceInt(device, name) for name in ["numThreads", "setAffinity"]] == [3, 0]
    assert error(device) == 0
    api.ReleaseDevice(device)


def test_a_device_is_committed_exactly_once():
    device = api.NewDevice(oidn.DEFAULT)

    def assert_unusable():
        assert not api.NewBuffer(device, 4) and error(device) == INVALID_OPERATION
        assert not api.NewFilter(device, "RT") and error(device) == INVALID_OPERATION
        api.SyncDevice(device)
        assert error(device) == INVALID_OPERATION

    assert_unusable()
    for code in [0, INVALID_OPERATION]:
        api.CommitDevice(device)
        assert error(device) == code
    api.SetDeviceInt(device, "verbose", 0)
    assert_unusable()
    api.ReleaseDevice(device)


def test_only_the_first_error_of_each_thread_and_device_is_kept(device):
    heard, seen_by_thread, other = [], [], oidn.new_device()
    # The callback calls the library, which it could not do if the device were still locked.
    callback = oidn.ErrorCallback(
        lambda user, code, _: heard.append((user, code, api.GetDeviceInt(device, "type")))
    )
    api.SetDeviceErrorFunction(device, callback, 7)
    api.NewFilter(device, "Blur")
    api.CommitDevice(device)
    thread = threading.Thread(target=lambda: seen_by_thread.append(error(device)))
    thread.start()
    thread.join()
    assert (seen_by_thread, error(other), error()) == ([0], 0, 0)
    assert heard == [(7, INVALID_ARGUMENT, oidn.CPU), (7, INVALID_OPERATION, oidn.CPU)]
    assert api.GetDeviceError(device, None) == INVALID_ARGUMENT
    api.ReleaseDevice(other)


# ---- Buffers ----


@pytest.mark.parametrize("storage, reported", [(0, 3), (1, 1), (2, 2), (3, 3)])
def test_a_buffer_keeps_its_bytes_and_its_device(storage, reported):
    device = oidn.new_device()
    buffer = api.NewBufferWithStorage(device, 10, storage)
    api.RetainBuffer(buffer)
    api.ReleaseBuffer(buffer)
    api.ReleaseDevice(device)
    assert (api.GetBufferSize(buffer), api.GetBufferStorage(buffer)) == (10, reported)
    written, read = np.arange(10, dtype="u1"), np.zeros(4, "u1")
    api.WriteBufferAsync(buffer, 0, 10, written)
    api.WriteBuffer(buffer, 7, 2, written)
    api.ReadBufferAsync(buffer, 6, 4, read)
    api.ReleaseBuffer(buffer)
    assert list(read) == [6, 0, 1, 9]


def test_buffers_that_are_refused(device):
    assert not api.NewBuffer(device, 2**63 - 1) and error(device) == oidn.OUT_OF_MEMORY
    assert not api.NewBufferWithStorage(device, 4, 9) and error(device) == INVALID_ARGUMENT
    assert not api.NewSharedBuffer(device, None, 4) and error(device) == INVALID_ARGUMENT
    empty, shared = api.NewBuffer(device, 0), api.NewSharedBuffer(device, IMAGE, 8)
    api.ReadBuffer(empty, 0, 0, None)
    assert api.GetBufferData(shared) == IMAGE.ctypes.data and error(device) == 0
    for args in [(5, 4, IMAGE), (0, 4, None), (2**64 - 1, 2, IMAGE)]:
        for function in [api.ReadBuffer, api.WriteBufferAsync]:
            function(shared, *args)
            assert error(device) == INVALID_ARGUMENT
    api.ReleaseBuffer(empty)
    api.ReleaseBuffer(shared)


# ---- Filters ----


def test_the_parameters_of_a_filter(device, filter):
    def read(*names):
        return [api.GetFilterInt(filter, name) for name in names]

    assert read("hdr", "srgb", "cleanAux", "quality", "maxMemoryMB") == [0, 0, 0, oidn.HIGH, -1]
    assert read("tileAlignment", "alignment", "tileOverlap", "overlap") == [1, 1, 0, 0]
    assert math.isnan(api.GetFilterFloat(filter, "inputScale"))
    configure(filter, hdr=5, quality=oidn.FAST, hdrScale=0.5, maxMemoryMB=9, colour=IMAGE, x=1.0)
    api.SetFilterBool(filter, "cleanAux", True)
    api.UpdateFilterData(filter, "y")
    assert read("hdr", "cleanAux", "quality", "maxMemoryMB") == [1, 1, oidn.FAST, 9]
    assert api.GetFilterFloat(filter, "inputScale") == 0.5 and error(device) == 0
    for quality, code in [(0, 0), (3, INVALID_ARGUMENT)]:
        configure(filter, quality=quality)
        assert (error(device), read("quality")) == (code, [oidn.HIGH])
    assert not api.GetFilterFloat(filter, "hdr") and error(device) == INVALID_ARGUMENT
    for name in ["inputScale", "directional"]:
        assert read(name) == [0] and error(device) == INVALID_ARGUMENT


@pytest.mark.parametrize(
    "layout",
    [
        (5, 5, 4, 0, 0, 0),
        (261, 5, 4, 0, 0, 0),
        (3, 5, 4, 0, 11, 0),
        (3, 5, 4, 0, 16, 79),
        (3, 65537, 1, 0, 0, 0),
        (3, 65536, 16384, 0, 0, 0),
        (3, 5, 4, 0, 0, 2**64 - 60),
    ],
)
def test_a_layout_that_is_refused(device, filter, layout):
    api.SetSharedFilterImage(filter, "color", IMAGE, *layout)
    assert error(device) == INVALID_ARGUMENT


def test_an_image_must_lie_in_a_buffer_of_the_same_device(device, filter):
    other = oidn.new_device()
    # The gap after the last pixel need not be in the buffer.
    for owner, size, code in [(device, 320, 0), (device, 319, 2), (other, 320, 2)]:
        buffer = api.NewBuffer(owner, size)
        api.SetFilterImage(filter, "color", buffer, oidn.FLOAT3, 5, 4, 4, 16, 0)
        assert error(device) == code
        api.ReleaseBuffer(buffer)
    api.ReleaseDevice(other)
    api.SetSharedFilterImage(filter, "color", None, oidn.FLOAT3, 5, 4, 0, 0, 0)
    assert error(device) == INVALID_ARGUMENT
    api.SetSharedFilterData(filter, "weights", None, 4)
    assert error(device) == INVALID_ARGUMENT


@pytest.mark.parametrize(
    "names, changes",
    [
        ("output", {}),
        ("color", {}),
        ("color output", {"albedo": IMAGE[:3]}),
        ("", {"color": noise((4, 5, 4)), "output": noise((4, 5, 4))}),
        ("color", {"output": IMAGE[..., :1]}),
        ("color normal output", {}),
        ("albedo normal output", {}),
        ("color output", {"hdr": 1, "srgb": 1}),
        ("albedo output", {"hdr": 1}),
        ("normal output", {"hdr": 1}),
        ("normal output", {"srgb": 1}),
        ("color output", {"weights": np.zeros(40, "u1")}),
        ("color output", {"weights": np.zeros(0, "u1")}),
    ],
)
def test_a_commit_that_is_refused(device, filter, names, changes):
    configure(filter, **dict.fromkeys(names.split(), IMAGE), **changes)
    for function in [api.CommitFilter, api.ExecuteFilter, api.ExecuteFilterAsync]:
        function(filter)
        assert error(device) == INVALID_OPERATION


def test_a_failed_commit_can_be_repaired(device, filter, weights):
    configure(filter, color=IMAGE, albedo=IMAGE, output=IMAGE, weights=weights)
    api.CommitFilter(filter)
    code, message = read_error(device)
    assert code == oidn.UNKNOWN and message
    api.SetSharedFilterImage(filter, "albedo", None, oidn.FLOAT3, 0, 0, 0, 0, 0)
    api.CommitFilter(filter)
    assert [api.GetFilterInt(filter, name) for name in ["tileAlignment", "tileOverlap"]] == [16, 96]
    oidn.small_weights(3, "large")
    large = np.fromfile("weights.tza", "u1")
    configure(filter, weights=large)
    api.CommitFilter(filter)
    assert api.GetFilterInt(filter, "tileOverlap") == 112


@pytest.mark.parametrize("layout", [(0, 5, 4), (oidn.FLOAT3, 0, 4), (oidn.FLOAT3, 5, 0)])
def test_a_null_pointer_without_pixels_removes_an_image(device, filter, weights, layout):
    # The weights take no guide, so the commit fails if the albedo stays.
    configure(filter, color=IMAGE, albedo=IMAGE, output=IMAGE, weights=weights)
    api.SetSharedFilterImage(filter, "albedo", None, *layout, 0, 0, 0)
    api.CommitFilter(filter)
    assert error(device) == 0


def test_any_change_needs_a_commit(device, filter, weights):
    empty = np.zeros((0, 5, 3), "f4")
    for change in [
        lambda: configure(filter, color=empty, output=empty, weights=weights),
        lambda: configure(filter, inputScale=2.0),
        lambda: configure(filter, hdr=0),
        lambda: api.UnsetFilterImage(filter, "albedo"),
        lambda: api.UpdateFilterData(filter, "weights"),
    ]:
        change()
        api.ExecuteFilter(filter)
        assert error(device) == INVALID_OPERATION
        api.CommitFilter(filter)
        api.SetFilterProgressMonitorFunction(filter, None, None)
        api.ExecuteFilter(filter)
        assert error(device) == 0
