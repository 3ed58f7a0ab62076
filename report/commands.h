/* The commands that read traces. Each takes its own name as argv[0] and returns an exit status. */
#pragma once
