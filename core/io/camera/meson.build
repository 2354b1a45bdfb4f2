libraw = dependency('libraw_r', version: '>=0.20', required: get_option('camera_raw'), include_type: 'system')
io_libraries += libraw
io_args += '-DHAVE_LIBRAW=@0@'.format(libraw.found().to_int())

io_sources += files('format.c', 'recognise.c')
if libraw.found()
  io_sources += files('container.c', 'metadata.c', 'read.c')
endif
