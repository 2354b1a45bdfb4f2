"""Reads the names of axes: the dims of an xarray, and the keys of a per-axis value."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ._arrays import usual_axes
from ._errors import UsageError, warn

NAMES = {
    "t": "t time times timepoint frame frames",
    "z": "z depth plane planes slice slices",
    "y": "y row rows height lat latitude",
    "x": "x col cols column columns width lon longitude",
    "c": "c ch chan channel channels band bands color colour rgb rgba",
}
LETTERS = {name: letter for letter, names in NAMES.items() for name in names.split()}


def letter_of(name: Hashable) -> str:
    """Returns the axis that a dimension's name stands for, or "?"."""
    return LETTERS.get(str(name).lower(), "?")


def guess_unknown(known: str) -> str | None:
    """Fills in each "?" among the letters of some dims, from the last, or returns None.

    The spatial axes come first. A further dimension is channels if it follows x, and otherwise z or
    time, so that it is filtered along only if it stands where z usually does.
    """
    axes = list(known)
    for index in reversed(range(len(axes))):
        if axes[index] == "?":
            later = set(axes[index + 1 :])
            choices = "xyc" if "x" not in later else "ytc" if later & set("ztc") else "yztc"
            axes[index] = next((letter for letter in choices if letter not in axes), "?")
    return "".join(axes) if is_usable(axes) else None


def is_usable(axes: Sequence[str]) -> bool:
    return "?" not in axes and len(set(axes)) == len(axes) and not set(axes).isdisjoint("xyz")


def axes_of_labelled(given: Any) -> str | None:
    """Returns the axes that an array's `dims` name, or None to leave them to the defaults.

    If only some dims are known, it warns of what it takes the others for. That is the default, as
    in release 1.0, unless the known dims contradict it.
    """
    dims = getattr(given, "dims", None)
    if not isinstance(dims, tuple):
        return None
    known = "".join(map(letter_of, dims))
    if is_usable(known) or not known.strip("?"):
        return known.strip("?") or None
    usual = usual_axes(given.shape)
    agrees = usual and all(own in ("?", other) for own, other in zip(known, usual, strict=True))
    axes = usual if agrees else guess_unknown(known) or usual
    advice = "give axes= a letter from 'tzyxc' for each"
    if not axes:
        raise UsageError(f"the dims {dims} do not all name different axes; {advice}")
    warn(f"the dims {dims} are taken as {axes}; {advice} to be sure")
    return axes


def geometry_of_labelled(given: Any, axes: str) -> tuple[list[float], str | None]:
    """Returns the spacing and the unit of a DataArray's coordinates. Other arrays have none."""
    xarray = sys.modules.get("xarray")
    if xarray is None or not isinstance(given, xarray.DataArray):
        return [], None
    from ._coordinates import spacing_of

    dims = dict(zip(axes, given.dims, strict=True))
    steps, _ = spacing_of(given, dims)
    used = [given[dims[axis]] for axis, step in zip("xyz", steps, strict=True) if step]
    return steps, next((str(each.attrs["units"]) for each in used if "units" in each.attrs), None)


def per_axis_values(name: str, values: Mapping[Any, Any], missing: float | None = 0) -> list[Any]:
    """Returns named values in the order x, y, z. With no `missing`, only the last may be absent."""
    by_letter = {letter_of(key): value for key, value in values.items()}
    if not values or len(by_letter) < len(values) or not by_letter.keys() <= set("xyz"):
        raise UsageError(f"{name} takes a value for any of x, y and z, not for {list(values)}")
    if missing is not None:
        return [by_letter.get(letter, missing) for letter in "xyz"]
    letters = "xyz"[: len(by_letter)]
    if by_letter.keys() != set(letters):
        raise UsageError(f"{name} needs x, and y too if it has z")
    return [by_letter[letter] for letter in letters]
