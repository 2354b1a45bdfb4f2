libtiff = dependency('libtiff-4', version: '>=4.5', required: get_option('tiff'), include_type: 'system')
expat = dependency('expat', required: get_option('tiff'))
has_tiff = libtiff.found() and expat.found()
io_libraries += [libtiff, expat]
io_args += '-DHAVE_TIFF=@0@'.format(has_tiff.to_int())

io_sources += files('format.c')
if has_tiff
  io_sources += files(
    'axes.c',
    'check.c',
    'choose.c',
    'geotiff.c',
    'layout.c',
    'metadata.c',
    'places.c',
    'read.c',
    'tags.c',
    'write.c',
    'dialects/dialects.c',
    'dialects/imagej.c',
    'dialects/imagej_calibration.c',
    'dialects/imagej_display.c',
    'dialects/imagej_write.c',
    'dialects/metamorph.c',
    'dialects/micro_manager.c',
    'dialects/olympus.c',
    'dialects/ome.c',
    'dialects/ome_metadata.c',
    'dialects/ome_write.c',
    'dialects/others.c',
    'dialects/output.c',
    'dialects/plain.c',
    'dialects/scanimage.c',
    'dialects/scifio.c',
    'dialects/slides.c',
    'dialects/source.c',
    'dialects/stack.c',
    'dialects/tifffile.c',
    'dialects/units.c',
    'dialects/xml.c',
    'dialects/zeiss.c',
    'pages/blocks.c',
    'pages/compress.c',
    'pages/directory.c',
    'pages/file.c',
    'pages/page.c',
  )
endif
