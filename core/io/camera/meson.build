libraw = dependency('libraw_r', version: '>=0.20', required: get_option('camera_raw'), include_type: 'system')
io_libraries += libraw
io_args += '-DHAVE_LIBRAW=@0@'.format(libraw.found().to_int())

# These need no LibRaw, so that a fuzz target can be built from them.
sensor_sources = files('black.c', 'dng.c', 'opcodes.c', 'sensor.c')

io_sources += files('format.c', 'recognise.c')
if libraw.found()
  io_sources += sensor_sources + files('container.c', 'metadata.c', 'photo_tags.c', 'read.c')
endif
