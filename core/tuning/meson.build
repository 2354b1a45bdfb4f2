core_sources += files(
  'choice.c',
  'file.c',
  'saved.c',
  'settings.c',
)

# A fuzz target links this object, because the library hides its functions.
tuning_file_source = files('file.c')
