subdir('common')

# Each module's folder sets `sources` and `kernels`, and may set `libraries`. It may use what common/
# declares, but nothing of another plugin. The modules are built here, so that they share a folder.
plugins = []
foreach name : built_in_modules
  sources = []
  kernels = []
  libraries = []
  subdir(name)
  plugins += shared_module(
    name,
    sources,
    custom_target(input: kernels, output: name + '.kernels.c', command: embed),
    kwargs: plugin_settings + {'dependencies': [common_headers] + libraries},
    install: true,
    install_dir: plugin_install_dir,
  )
  install_data(kernels, install_dir: plugin_install_dir / name)
endforeach

foreach name : built_in_pipelines
  configure_file(input: name, output: name, copy: true, install_dir: plugin_install_dir)
endforeach
