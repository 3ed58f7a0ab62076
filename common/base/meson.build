# These need only libc, so that libpmrec can be built from them too.
base_sources = files(
  'arena.c',
  'buffer.c',
  'error.c',
  'file.c',
  'map.c',
  'text.c',
  'vector.c',
)

sources += base_sources + files(
  'cache_folder.c',
  'intern.c',
  'library.c',
  'output_file.c',
  'parallel.c',
  'pool.c',
  'proc_text.c',
  'replacement.c',
  'row_index.c',
  'shell_word.c',
  'spawn.c',
  'store_url.c',
  'syscall_name.c',
)
