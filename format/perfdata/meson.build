sources += files('events.c', 'export.c', 'export_features.c', 'file.c', 'import.c',
		 'kernel_names.c', 'properties.c', 'replay.c', 'replay_samples.c', 'simpleperf.c',
		 'source.c', 'stream.c', 'tracing_data.c', 'unwind_again.c', )
