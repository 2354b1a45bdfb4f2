libjpeg = dependency('libjpeg', version: '>=2.0', required: get_option('jpeg'), include_type: 'system')
io_libraries += libjpeg
io_args += '-DHAVE_JPEG=@0@'.format(libjpeg.found().to_int())

io_sources += files('format.c')
if libjpeg.found()
  io_sources += files('errors.c', 'markers.c', 'metadata.c', 'read.c', 'write.c')
endif
