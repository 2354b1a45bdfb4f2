core_sources += files(
  'descriptor.c',
  'filter_file.c',
  'registry.c',
  'search_path.c',
  'source_reload.c',
  'value.c',
)
