parser_sources = custom_target(
  input: 'file/onnx.proto',
  output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
  command: [protoc_c, '--proto_path', meson.current_source_dir() / 'file', '--c_out=@OUTDIR@', 'onnx.proto'],
)
example_model = custom_target(
  input: ['file/example.txt', 'file/onnx.proto'],
  output: 'example_model.c',
  command: [find_program('file/embed_example.py'), protoc_c, '@OUTPUT@'],
)
onnx_parser = declare_dependency(
  link_with: static_library(
    'onnx_parser',
    parser_sources,
    example_model,
    dependencies: protobuf_c,
    gnu_symbol_visibility: 'hidden',
    override_options: ['warning_level=0', 'werror=false'],
  ),
  sources: parser_sources[1],
  include_directories: include_directories('.', is_system: true),
  dependencies: protobuf_c,
)

sources = files(
  'blend.c',
  'file/decoder.c',
  'file/external.c',
  'file/model.c',
  'file/names.c',
  'file/tensors.c',
  'filter.c',
  'fit.c',
  'import/arithmetic.c',
  'import/frames.c',
  'import/graph.c',
  'import/nodes.c',
  'import/operators.c',
  'import/parts.c',
  'import/resize.c',
  'import/shapes.c',
  'import/statistics.c',
  'import/values.c',
  'import/views.c',
  'import/windows.c',
  'info.c',
  'package/package.c',
  'package/sizes.c',
  'package/softmax.c',
  'package/statistic.c',
  'package/steps.c',
  'plugin.c',
  'stage.c',
)
kernels = files('blend.cl', 'blend_shared.h', 'package/softmax.cl') + common_nn_kernels
libraries = [common_filters, common_nn, onnx_parser]

# Packages start with "%YAML 1.2", which older releases of libyaml refuse.
yaml = dependency('yaml-0.1', version: '>=0.2.5', required: get_option('bioimageio'), include_type: 'system')
libzip = dependency('libzip', required: get_option('bioimageio'), include_type: 'system')
if yaml.found() and libzip.found()
  sources += files(
    'package/description.c',
    'package/document.c',
    'package/read_steps.c',
    'package/source.c',
  )
  libraries += [yaml, libzip]
else
  sources += files('package/no_source.c')
endif
