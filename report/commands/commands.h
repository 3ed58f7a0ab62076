/* The commands that read traces. Each takes its own name as argv[0] and returns an exit status. */
#pragma once

int report_command(int argc, char **argv);
int top_command(int argc, char **argv);
int annotate_command(int argc, char **argv);
int pack_command(int argc, char **argv);
int push_command(int argc, char **argv);
int script_command(int argc, char **argv);
int diff_command(int argc, char **argv);
int info_command(int argc, char **argv);
int export_command(int argc, char **argv);
int import_command(int argc, char **argv);
