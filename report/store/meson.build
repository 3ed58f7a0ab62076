sources += files(
  'answer.c',
  'answer_trace.c',
  'contents.c',
  'fetch.c',
  'http.c',
  'query.c',
  'store.c',
  'stored_frame.c',
  'tables.c',
)

# Only its header is needed here: the library is loaded on request.
curl = dependency('libcurl', version: '>=7.56', required: get_option('curl').disable_auto_if(static))
config.set10('HAVE_CURL', curl.found())
if curl.found()
  dependencies += [
    curl.partial_dependency(compile_args: true),
    cc.find_library('dl', required: false),
  ]
endif
