# Installs what lets other builds, the shell and `man` find clfilter: files for pkg-config and CMake,
# completion for Bash, man pages and the manual.
pkgconfig = import('pkgconfig')
pkgconfig.generate(libclfilter, description: 'Image and volume filters on OpenCL')
pkgconfig.generate(libclfilter_io, description: 'Image files for clfilter', requires: 'clfilter')
plugindir = get_option('prefix') / plugin_install_dir
pkgconfig.generate(
  name: 'clfilter-plugin',
  description: 'Filters for clfilter',
  libraries: '-lm',
  extra_cflags: '-I${headers}',
  variables: {
    'headers': '${prefix}' / get_option('includedir'),
    'embed': '${prefix}' / get_option('bindir') / 'clfilter-embed',
    'plugindir': '${prefix}' / plugin_install_dir,
  },
  uninstalled_variables: {
    'headers': '${srcdir}/include',
    'embed': '${srcdir}/tools/sdk/clfilter_embed.py',
    'plugindir': plugindir,
  },
)

# A project that has clfilter as a Meson subproject gets the same three dependencies.
meson.override_dependency('clfilter', clfilter)
meson.override_dependency('clfilter-io', clfilter_io)
meson.override_dependency(
  'clfilter-plugin',
  declare_dependency(
    include_directories: public_headers,
    dependencies: math,
    variables: {'embed': embed_script, 'plugindir': plugindir},
  ),
)

configure_file(
  input: 'clfilter-config.cmake',
  output: 'clfilter-config.cmake',
  configuration: {
    'LIBDIR': get_option('prefix') / get_option('libdir'),
    'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  },
  install_dir: get_option('libdir') / 'cmake/clfilter',
)
configure_file(
  input: 'clfilter-config-version.cmake',
  output: 'clfilter-config-version.cmake',
  configuration: {'VERSION': meson.project_version()},
  install_dir: get_option('libdir') / 'cmake/clfilter',
)

# Each program gets completion, and a man page that is made from its --help and this summary.
programs = {
  'check': [clfilter_check, 'check filters against their C references'],
  'embed': [clfilter_embed, 'embed the kernels of a plugin'],
  'new': [clfilter_new, 'start a filter of your own'],
  'run': [clfilter_run, 'filter images and volumes'],
  'tune': [clfilter_tune, 'find the fastest kernels for a device'],
  'weights': [clfilter_weights, 'install the weights of the denoiser'],
}
if is_linux
  programs += {'oidn': [clfilter_oidn, 'run a program that uses Open Image Denoise on clfilter']}
endif
foreach name, about : programs
  install_data(
    'completion.bash',
    rename: 'clfilter-' + name,
    install_dir: get_option('datadir') / 'bash-completion/completions',
  )
  if meson.can_run_host_binaries() and not is_windows
    custom_target(
      output: 'clfilter-@0@.1'.format(name),
      command: [find_program('man_page.py'), about, meson.project_version()],
      capture: true,
      install: true,
      install_dir: get_option('mandir') / 'man1',
    )
  endif
endforeach

install_subdir(
  '../../docs',
  strip_directory: true,
  exclude_files: 'examples/meson.build',
  install_dir: get_option('datadir') / 'doc/clfilter',
)
