# posix/ and windows/ implement the same headers, in files of the same names.
os_files = [
  'atomic_file.c',
  'clock.c',
  'environment.c',
  'file.c',
  'folder.c',
  'memory.c',
  'module.c',
  'path.c',
  'process.c',
  'shell.c',
  'stream.c',
  'thread.c',
]
os_sources = is_windows ? ['windows/convert.c'] : []
foreach name : os_files
  os_sources += (is_windows ? 'windows' : 'posix') / name
endforeach

os_args = []
os_libraries = []
if is_windows
  os_libraries += cc.find_library('shell32')
else
  os_libraries += [dependency('threads'), cc.find_library('dl', required: false)]
  # Linux has these, and other systems may not. Each has a fallback in posix/.
  extensions = {
    'MADV_HUGEPAGE': 'sys/mman.h',
    'O_TMPFILE': 'fcntl.h',
    'program_invocation_short_name': 'errno.h',
    'sched_getaffinity': 'sched.h',
    'secure_getenv': 'stdlib.h',
  }
  gnu = '-D_GNU_SOURCE'
  foreach name, header : extensions
    has_it = uses_extensions and cc.has_header_symbol(header, name, args: gnu)
    os_args += '-DHAVE_@0@=@1@'.format(name.to_upper(), has_it.to_int())
  endforeach
  # macOS has its own name for this field, and its own header for strtod_l.
  has_it = cc.has_member('struct stat', 'st_ctim', prefix: '#include <sys/stat.h>', args: gnu)
  os_args += '-DHAVE_ST_CTIM=@0@'.format(has_it.to_int())
  os_args += '-DHAVE_XLOCALE_H=@0@'.format(cc.has_header('xlocale.h').to_int())
endif

libos = static_library(
  'os',
  os_sources,
  c_args: os_args,
  include_directories: core_headers,
  # With this folder on the search path, our headers would hide system headers of the same name.
  implicit_include_directories: false,
  gnu_symbol_visibility: 'hidden',
)

# Whatever depends on this includes "os/os.h", and links only the functions that it calls.
core_os = declare_dependency(
  link_with: libos,
  include_directories: core_headers,
  dependencies: os_libraries,
)
