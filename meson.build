project(
  'pmrec',
  'c',
  version: '1.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
static = get_option('static')

add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wpointer-arith',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
  ),
  language: 'c',
)

config = configuration_data()
config.set_quoted('PMREC_VERSION', meson.project_version())

# xxHash is used through its header alone.
cc.has_header('xxhash.h', required: true)
add_project_arguments('-DXXH_INLINE_ALL', language: 'c')
dependencies = [
  dependency('libdw', static: static),
  dependency('libelf', static: static),
  dependency('libzstd', static: static),
  dependency('threads'),
  cc.find_library('m'),
]

# Each folder adds to `sources`, and to `dependencies` and `config` what it alone needs.
includes = include_directories('.')
sources = []
subdir('common')
subdir('format')
subdir('record')
subdir('report')
configure_file(output: 'config.h', configuration: config)

internal = declare_dependency(
  link_with: static_library('pmrec-internal', sources, dependencies: dependencies),
  include_directories: includes,
  dependencies: dependencies,
)

pmrec = executable(
  'pmrec',
  'pmrec.c',
  dependencies: internal,
  link_args: static ? ['-static'] : [],
  install: true,
)

libpmrec_objects = static_library(
  'pmrec-objects',
  library_sources,
  include_directories: includes,
  gnu_symbol_visibility: 'hidden',
  pic: true,
  override_options: ['b_lto=false'],
)
libpmrec = shared_library(
  'pmrec',
  link_whole: libpmrec_objects,
  dependencies: dependency('threads'),
  link_args: ['-Wl,--version-script=' + library_version_script, '-Wl,-z,nodelete'],
  link_depends: library_version_script,
  version: '1.0.0',
  install: true,
)
# One object with every internal name made local, so that none can clash with a program's.
libpmrec_joined = custom_target(
  input: libpmrec_objects,
  output: 'libpmrec-joined.o',
  command: [linker, '-r', '--whole-archive', '@INPUT@', '-o', '@OUTPUT@'],
)
libpmrec_static = static_library(
  'pmrec',
  custom_target(
    input: libpmrec_joined,
    output: 'libpmrec.o',
    command: [objcopy, '--localize-hidden', '@INPUT@', '@OUTPUT@'],
  ),
  install: true,
)
configure_file(input: library_header, output: 'pmrec.h', command: ['cp', '@INPUT@', '@OUTPUT@'])
install_headers(library_header)
import('pkgconfig').generate(
  libpmrec,
  description: 'Measures regions of code and counts events from inside a program',
)

subdir('docs')
if get_option('tests').allowed()
  subdir('tests')
endif
