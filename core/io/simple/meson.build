io_libraries += dependency('libpng')
io_sources += files(
  'apng.c',
  'pfm.c',
  'png.c',
  'png_chunks.c',
  'png_codec.c',
  'png_metadata.c',
  'png_text.c',
  'pnm.c',
  'text_header.c',
)
