dependencies += dependency('zlib', static: static)
sources += files(
  'aux.c',
  'chrome.c',
  'firefox.c',
  'firefox_tables.c',
  'firefox_timeline.c',
  'folded.c',
  'functions.c',
  'gzip.c',
  'perf.c',
  'pprof.c',
)
