/* Tells which of the optional libraries this pmrec was built with, and what each is for. */
#pragma once

#include <stdio.h>

void build_options_print(FILE *out);
/* Prints nothing for a build that has them all. */
void build_options_print_lacking(FILE *out);
