openexr = dependency('OpenEXR', version: '>=3.1', required: get_option('exr'), include_type: 'system')
has_exr = openexr.found() and add_languages('cpp', required: get_option('exr'), native: false)
io_libraries += openexr
io_args += '-DHAVE_OPENEXR=@0@'.format(has_exr.to_int())

io_sources += files('format.c')
if has_exr
  io_sources += files('channels.cpp', 'colour.cpp', 'compression.cpp', 'read.cpp', 'write.cpp')
endif
