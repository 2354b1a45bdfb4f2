libexif = dependency('libexif', version: '>=0.6.22', required: get_option('exif'), include_type: 'system')
io_libraries += libexif

io_sources += files('colour.c', 'exif_edit.c', 'iptc.c', 'orientation.c', 'resolution.c', 'tags.c', 'xmp.c')
io_sources += libexif.found() ? files('exif_build.c', 'exif_tiff.c') : files('exif_missing.c')
