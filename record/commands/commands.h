/* The commands that open events. Each takes its own name as argv[0] and returns an exit status. */
#pragma once
int record_command(int argc, char **argv);
int list_command(int argc, char **argv);
int stat_command(int argc, char **argv);
int sysinfo_command(int argc, char **argv);
