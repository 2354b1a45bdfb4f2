"""Seeds for dng.c: TIFF directories with a DNG's tags, and no samples."""

import struct

FORMATS = {3: "H", 4: "I", 5: "I", 7: "B", 10: "i"}


def directory(order, tags):
    """Returns a TIFF file. `tags` maps each tag's number to its type and its numbers."""
    entries, values = b"", b""
    for number, (kind, numbers) in sorted(tags.items()):
        packed = struct.pack(f"{order}{len(numbers)}{FORMATS[kind]}", *numbers)
        offset = struct.pack(f"{order}I", 14 + 12 * len(tags) + len(values))
        entries += struct.pack(f"{order}HHI", number, kind, len(numbers) // (1 + (kind in (5, 10))))
        entries += offset if len(packed) > 4 else packed.ljust(4, b"\0")
        values += packed * (len(packed) > 4)
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, len(tags))
    return head + entries + bytes(4) + values


def opcodes(*pairs):
    packed = [struct.pack(">4I", number, 0, 0, len(rest)) + rest for number, rest in pairs]
    return 7, struct.pack(">I", len(pairs)) + b"".join(packed)


AREA = struct.pack(">8I", 1, 0, 7, 8, 0, 3, 2, 2)
GAINS = AREA + struct.pack(">2I4dI8f", 2, 2, 1, 1, 0, 0, 2, *range(1, 9))
LINES = AREA + struct.pack(">I4f", 4, 0.1, 0.2, 0.3, 0.4)
FRAME = {256: (3, [9]), 257: (3, [8]), 274: (3, [6]), 50829: (4, [1, 1, 8, 9])}
LEVELS = {
    50713: (3, [1, 3]),
    50714: (5, [64, 1, 129, 2, 70, 1]),
    50715: (10, [-1, 2, 3, 1] * 4),
    50716: (10, [1, 2] * 6 + [5, 1]),
    50718: (5, [1, 1, 2, 1]),
    50719: (3, [1, 2]),
    50720: (4, [5, 4]),
    50730: (10, [-1, 2]),
    51109: (5, [1, 4]),
}
OPCODES = {
    51008: opcodes((4, bytes(8))),
    51009: opcodes((9, GAINS), (10, LINES), (13, LINES)),
    51022: opcodes((9, GAINS), (1, b"")),
}
SEEDS = [directory(order, FRAME | tags) for order in "<>" for tags in [LEVELS, OPCODES]]
