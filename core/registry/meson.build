core_sources += files(
  'descriptor.c',
  'registry.c',
  'source_reload.c',
  'value.c',
)
