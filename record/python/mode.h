/* The values of `record --python`, which says how Python frames may be read. */
#pragma once

enum python_mode {
	/* With BPF if possible. Otherwise by stopping the threads of a launched command. */
	PYTHON_AUTO,
	/* With BPF or not at all. */
	PYTHON_BPF,
	/* By stopping threads, also those of a process that was running before. */
	PYTHON_STOP,
	PYTHON_OFF,
};
