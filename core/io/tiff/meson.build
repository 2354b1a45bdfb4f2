libtiff = dependency('libtiff-4', version: '>=4.5', required: get_option('tiff'), include_type: 'system')
expat = dependency('expat', required: get_option('tiff'))
has_tiff = libtiff.found() and expat.found()
io_libraries += [libtiff, expat]
io_args += '-DHAVE_TIFF=@0@'.format(has_tiff.to_int())

io_sources += files('format.c')
if has_tiff
  io_sources += files(
    'blocks.c',
    'description.c',
    'file.c',
    'imagej.c',
    'ome.c',
    'page.c',
    'read.c',
    'stack.c',
    'tifffile.c',
    'units.c',
    'write.c',
  )
endif
