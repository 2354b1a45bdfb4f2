# Builds the plugins that docs/plugins.md explains.
foreach name : ['box_reach', 'broadcast', 'passes', 'reduction', 'repeat', 'stencil']
  shared_module(
    name,
    name + '.c',
    custom_target(input: name + '.cl', output: name + '.kernels.c', command: embed),
    kwargs: plugin_settings,
  )
endforeach
