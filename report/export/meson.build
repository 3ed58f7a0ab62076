dependencies += dependency('zlib', static: static)
sources += files(
  'aux.c',
  'firefox.c',
  'firefox_tables.c',
  'folded.c',
  'gzip.c',
  'perf.c',
  'pprof.c',
)
