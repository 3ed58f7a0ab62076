dependencies += dependency('zlib', static: static)
sources += files(
  'aux.c',
  'export.c',
  'firefox.c',
  'firefox_tables.c',
  'folded.c',
  'gzip.c',
  'import.c',
  'perf.c',
  'pprof.c',
)
