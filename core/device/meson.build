core_sources += files(
  'advice.c',
  'build_log.c',
  'cache.c',
  'describe.c',
  'device.c',
  'discover.c',
  'error.c',
  'external.c',
  'memory.c',
  'pinned.c',
  'placement.c',
  'pocl_folder.c',
  'program.c',
  'select.c',
  'sharing.c',
  'strided_copy.c',
  'transfer.c',
)

# Tests link these objects, because the library hides their functions.
advice_source = files('advice.c')
cache_source = files('cache.c')
