core_sources += files(
  'alone.c',
  'bindings.c',
  'launch.c',
  'multi_device.c',
  'pacing.c',
  'reference.c',
  'run.c',
  'slabs.c',
  'state.c',
  'stream.c',
  'tile.c',
)
