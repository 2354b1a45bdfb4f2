project(
  'clfilter',
  'c',
  version: '1.0.0',
  license: 'Apache-2.0',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments(
    '-Wpedantic',
    '-Wconversion',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wmissing-prototypes',
    '-Wvla',
    # Zero is the default of every field, and an embedded kernel is one long string.
    '-Wno-missing-field-initializers',
    '-Wno-overlength-strings',
  ),
  language: 'c',
)

math = cc.find_library('m')
public_headers = include_directories('include')
install_subdir('include/clfilter', install_dir: get_option('includedir'))

# Plugins lie in this folder beside the library. The number is CLF_PLUGIN_ABI.
plugin_folder = 'clfilter-1'
plugin_install_dir = get_option('libdir') / plugin_folder

embed_script = meson.current_source_dir() / 'tools/sdk/clfilter_embed.py'
embed = [find_program(embed_script), '@OUTPUT@', '@INPUT@']

plugin_settings = {
  'name_prefix': '',
  'include_directories': public_headers,
  'dependencies': math,
  'gnu_symbol_visibility': 'hidden',
}

subdir('cl')
subdir('core')
subdir('plugins')
subdir('tools')
subdir('tools/package')
if not meson.is_subproject()
  subdir('docs/examples')
  subdir('tests')
endif
