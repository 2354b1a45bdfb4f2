"""Seeds for options.c: numbered paths, and values of --spacing."""

SEEDS = [b"out/{name}_t%02d_z%d.png", b"50%dose%%_%4d.tif", b"4,4,10um", b"0.5 mm x 1e-3 mm"]
WORDS = "%d %04d %% {name} um nm inch"
