core_sources += files(
  'buffers.c',
  'explain.c',
  'fusion.c',
  'host_channels.c',
  'passes.c',
  'schedule.c',
  'tile_size.c',
  'tiles.c',
)
