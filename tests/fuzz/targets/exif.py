"""The first input and the words for exif.c, which puts the input at the offset 200."""

import struct


def directory(*entries):
    packed = b"".join(struct.pack("<HHII", *entry) for entry in entries)
    return (struct.pack("<H", len(entries)) + packed).ljust(100, b"\0")


EXIF = directory((33434, 5, 1, 500), (37500, 7, 16, 508), (40962, 3, 1, 1), (40965, 4, 1, 400))
GPS, INTEROPERABILITY = directory((1, 2, 2, 78), (6, 5, 1, 500)), directory((1, 2, 4, 0x383952))
SEEDS = [EXIF + GPS + INTEROPERABILITY + struct.pack("<II", 1, 250) + b"FUJIFILM\x0c" + bytes(7)]
WORDS = "Nikon OLYMPUS PENTAX"
