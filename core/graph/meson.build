core_sources += files(
  'call.c',
  'file_arguments.c',
  'graph.c',
  'named_values.c',
  'parse.c',
)
