sources += files(
  'info_json.c',
  'info_model.c',
  'info_store.c',
  'info_text.c',
  'perf_header.c',
)
