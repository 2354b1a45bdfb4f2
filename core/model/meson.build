core_sources += files(
  'alpha.c',
  'compatibility.c',
  'configure.c',
  'contract.c',
  'file_cache.c',
  'model.c',
  'phases.c',
  'plugin_call.c',
  'regions.c',
  'same_space.c',
  'selection.c',
  'selection_filter.c',
)
