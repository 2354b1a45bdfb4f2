wrapped = '''
  asprintf calloc malloc open_memstream posix_memalign pthread_create realloc reallocarray strdup strndup
  clBuildProgram clCreateBuffer clCreateCommandQueue clCreateContext clCreateKernel
  clCreateProgramWithBinary clCreateProgramWithSource clEnqueueBarrierWithWaitList
  clEnqueueCopyBuffer clEnqueueCopyBufferRect clEnqueueFillBuffer clEnqueueMapBuffer
  clEnqueueMarkerWithWaitList
  clEnqueueNDRangeKernel clEnqueueReadBuffer clEnqueueReadBufferRect clEnqueueUnmapMemObject
  clEnqueueWriteBuffer clEnqueueWriteBufferRect clFinish clFlush clGetCommandQueueInfo
  clGetDeviceIDs clGetDeviceInfo clGetEventProfilingInfo clGetKernelWorkGroupInfo
  clGetMemObjectInfo clGetPlatformIDs
  clGetPlatformInfo clGetProgramInfo clReleaseCommandQueue clReleaseContext clReleaseEvent
  clReleaseKernel clReleaseMemObject clReleaseProgram clRetainCommandQueue clRetainContext
  clRetainMemObject clSetKernelArg clSetMemObjectDestructorCallback clWaitForEvents
'''
wrap_options = []
foreach name : wrapped.split()
  wrap_options += '-Wl,--wrap=' + name
endforeach

# Programs with this hold the core themselves, so they look for the plugins in their own folder.
saboteur = declare_dependency(
  link_whole: static_library(
    'saboteur',
    'opencl_calls.c',
    'saboteur.c',
    objects: libclfilter.extract_all_objects(recursive: false),
    include_directories: public_headers,
    dependencies: opencl.partial_dependency(compile_args: true),
  ),
  include_directories: [public_headers, '.'],
  link_args: wrap_options,
  dependencies: core_libraries,
)
custom_target(
  output: plugin_folder,
  command: ['ln', '-sfn', '../../../plugins', '@OUTPUT@'],
  build_by_default: true,
)

executable('test-faults', 'faults.c', dependencies: saboteur)
executable(
  'test-plan-faults',
  'plan_faults.c',
  objects: libtool_parts.extract_all_objects(recursive: false),
  include_directories: '../../../tools',
  dependencies: saboteur,
)
executable(
  'clfilter-run',
  objects: [
    clfilter_run.extract_all_objects(recursive: false),
    libclfilter_io.extract_all_objects(recursive: false),
    libtool_parts.extract_all_objects(recursive: false),
  ],
  link_language: has_exr ? 'cpp' : 'c',
  dependencies: [saboteur, io_libraries, jansson],
)
