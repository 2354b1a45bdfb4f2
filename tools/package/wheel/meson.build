# Adds to the wheel what the other folders do not install: the Python code, the module that starts
# the programs, and the file through which a plugin's build finds the headers.
package_source = meson.project_source_root() / 'tools/python/clfilter'
caches = run_command('find', package_source, '-name', '__pycache__', '-printf', '%P\n', check: true)
install_subdir(
  package_source,
  exclude_directories: caches.stdout().split(),
  install_dir: python_install_dir,
)

configure_file(
  input: '_clfilter_programs.py',
  output: '_clfilter_programs.py',
  copy: true,
  install_dir: python_install_dir,
)
configure_file(
  input: 'clfilter-plugin.pc.in',
  output: 'clfilter-plugin.pc',
  configuration: {'VERSION': meson.project_version(), 'PLUGIN_FOLDER': plugin_folder},
  install_dir: library_install_dir / 'pkgconfig',
)
