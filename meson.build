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
    # Whole constants are enumerators here, and Clang would object to their use with floats.
    '-Wno-enum-float-conversion',
  ),
  language: 'c',
)

is_windows = host_machine.system() == 'windows'
is_macos = host_machine.system() == 'darwin'
is_linux = host_machine.system() == 'linux'
uses_extensions = get_option('system_extensions')
# In a search path for libraries, this stands for the folder of the file that has the path.
own_folder = is_macos ? '@loader_path' : '$ORIGIN'
if is_windows
  # MinGW's isnan and isfinite convert a double to float, in a branch that is never taken.
  add_project_arguments('-Wno-float-conversion', language: 'c')
elif is_macos
  add_project_arguments('-DCL_SILENCE_DEPRECATION', language: 'c')
endif

math = cc.find_library('m')
public_headers = include_directories('include')

# pip's build installs the libraries, plugins, programs and headers inside the Python package.
for_wheel = get_option('wheel')
if for_wheel
  assert(is_linux, 'the Python package works only on Linux')
  python_install_dir = import('python').find_installation().get_install_dir(pure: false)
  native_install_dir = python_install_dir / 'clfilter/_native'
  program_install_dir = native_install_dir / 'bin'
  library_install_dir = native_install_dir / 'lib'
  header_install_dir = native_install_dir / 'include'
  libraries_from_programs = '../lib'
  # A wheel holds no links, so a library's file must have the name that programs ask for.
  installed_library = {
    'install': true,
    'install_dir': library_install_dir,
    'soversion': meson.project_version().split('.')[0],
  }
else
  program_install_dir = get_option('bindir')
  # On Windows, the libraries lie among the programs.
  library_install_dir = get_option(is_windows ? 'bindir' : 'libdir')
  header_install_dir = get_option('includedir')
  libraries_from_programs = '..' / get_option('libdir')
  installed_library = {'install': true, 'version': meson.project_version()}
endif
install_subdir('include/clfilter', install_dir: header_install_dir)

# Plugins lie in this folder beside the library. The number is CLF_PLUGIN_ABI.
plugin_folder = 'clfilter-1'
plugin_install_dir = library_install_dir / plugin_folder

# These are the folders and the files in plugins/. The core needs the names of what they become,
# because any other file in the installed folder is a user's, and may replace a built-in filter.
built_in_modules = [
  'bilateral',
  'convolution',
  'demosaic',
  'denoise',
  'expr',
  'geometry',
  'label',
  'median',
  'morphology',
  'nlm',
  'nn',
  'pixel',
  'separable',
  'statistics',
]
protobuf_c = dependency('libprotobuf-c', required: get_option('onnx'), include_type: 'system')
protoc_c = find_program('protoc-c', required: get_option('onnx'), native: true)
has_onnx = protobuf_c.found() and protoc_c.found()
if has_onnx
  built_in_modules += 'onnx'
endif
built_in_pipelines = ['unsharp.pipeline']
built_in_files = built_in_pipelines
module_extensions = {'windows': '.dll', 'darwin': '.dylib'}
# An installation that was upgraded in place may still hold unet.so, which had the filters `unet`
# and `denoise` in release 1.0. Modules load in the order of their names and the first built-in
# filter of a name wins, so the modules that hold those filters now must sort before "unet".
foreach name : built_in_modules + ['unet']
  built_in_files += name + module_extensions.get(host_machine.system(), '.so')
endforeach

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
subdir(for_wheel ? 'tools/package/wheel' : 'tools/package')
if not meson.is_subproject() and not for_wheel
  subdir('docs/examples')
  # The tests' mocks need Linux. tests/ports runs the builds for other systems from there.
  if is_linux
    subdir('tests')
  endif
endif
