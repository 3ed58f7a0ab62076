/* Tells the lab's module an address of this program's. It takes root, in the x86-64 guest. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline void set_lab_parameter(const char *name, uintptr_t address)
{
	char path[100];
	snprintf(path, sizeof(path), "/sys/module/lab/parameters/%s", name);
	FILE *file = fopen(path, "w");
	if (!file || fprintf(file, "%#lx\n", (unsigned long)address) < 0 || fclose(file)) {
		perror(path);
		exit(1);
	}
}
