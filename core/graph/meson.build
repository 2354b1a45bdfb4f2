core_sources += files(
  'call.c',
  'graph.c',
  'named_values.c',
  'parse.c',
)
