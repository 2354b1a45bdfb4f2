"""Reads the names of axes: the dims of an xarray, and the keys of a per-axis value."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ._arrays import MOST_USUAL_CHANNELS, USUAL_AXES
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


def axes_from_dims(dims: Sequence[Hashable]) -> str | None:
    """Returns the axes of an array with these dims, or None unless each names a different one."""
    axes = "".join(map(letter_of, dims))
    is_clear = "?" not in axes and len(set(axes)) == len(axes) and not set(axes).isdisjoint("xyz")
    return axes if is_clear else None


def axes_of_labelled(given: Any) -> str | None:
    """Returns the axes that an array's `dims` name, or None to leave them to the defaults.

    If only some dims are known, the defaults serve, with a warning, unless they contradict those.
    """
    dims = getattr(given, "dims", None)
    if not isinstance(dims, tuple):
        return None
    known = "".join(map(letter_of, dims))
    if (axes := axes_from_dims(dims)) or not known.strip("?"):
        return axes
    is_picture = len(dims) == 3 and given.shape[2] <= MOST_USUAL_CHANNELS
    usual = "yxc" if is_picture else USUAL_AXES.get(len(dims), "?" * len(dims))
    advice = "give axes= a letter from 'tzyxc' for each"
    agrees = all(letter in ("?", guess) for letter, guess in zip(known, usual, strict=True))
    if not agrees and not set(known) <= set("tc"):
        raise UsageError(f"the dims {dims} do not all name different axes; {advice}")
    warn(f"the dims {dims} are taken as {usual}; {advice} to be sure")
    return None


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
