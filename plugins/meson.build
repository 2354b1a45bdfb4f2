subdir('common')

# Each folder below sets `sources` and `kernels`, and may set `libraries`. It may use what common/
# declares, but nothing of another plugin. The modules are built here, so that they share a folder.
#
# An installation that was upgraded in place may still hold unet.so, which had the filters `unet`
# and `denoise` in release 1.0. Modules load in the order of their names and the first filter of a
# name wins, so the modules that hold those filters now must sort before "unet".
names = [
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
plugins = []
foreach name : names
  sources = []
  kernels = []
  libraries = []
  subdir(name)
  if sources.length() == 0
    continue
  endif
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
