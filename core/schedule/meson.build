core_sources += files(
  'budget.c',
  'buffers.c',
  'cuts.c',
  'explain.c',
  'fusion.c',
  'host_channels.c',
  'passes.c',
  'schedule.c',
  'slabs.c',
  'tile_size.c',
  'tiles.c',
  'warnings.c',
)
