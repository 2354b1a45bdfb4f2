io_sources += files(
  'alpha.c',
  'byte_order.c',
  'checks.c',
  'losses.c',
  'photo.c',
  'reading.c',
  'sequence.c',
  'slab.c',
)
