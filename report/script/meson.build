sources += files(
  'sample_order.c',
  'script_fields.c',
  'script_json.c',
  'script_records.c',
  'script_text.c',
  'text_cache.c',
  'traceevent.c',
  'tracepoint.c',
)

# Only its header is needed here: the library is loaded when a tracepoint is to be decoded.
traceevent = dependency('libtraceevent', required: get_option('traceevent').disable_auto_if(static))
config.set10('HAVE_TRACEEVENT', traceevent.found())
if traceevent.found()
  sources += files('print_plan.c', 'tracepoint_format.c')
  dependencies += [
    traceevent.partial_dependency(compile_args: true),
    cc.find_library('dl', required: false),
  ]
endif
