sources += files(
  'diff.c',
  'diff_output.c',
  'heading.c',
  'info.c',
  'info_json.c',
  'info_model.c',
  'info_text.c',
  'report.c',
  'report_data.c',
  'report_model.c',
  'report_text.c',
  'report_tree.c',
  'script.c',
  'script_fields.c',
  'script_json.c',
  'script_records.c',
  'script_text.c',
  'traceevent.c',
  'tracepoint.c',
)

# Only its header is needed here: the library is loaded when a tracepoint is to be decoded.
traceevent = dependency('libtraceevent', required: get_option('traceevent').disable_auto_if(static))
config.set10('HAVE_TRACEEVENT', traceevent.found())
if traceevent.found()
  dependencies += [
    traceevent.partial_dependency(compile_args: true),
    cc.find_library('dl', required: false),
  ]
endif
