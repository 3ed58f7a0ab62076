/*
 * Where the library keeps its descriptors. They share a table and a limit with the program's, which
 * may close numbers that it does not know of, pass its own to select(), or need all that its limit
 * allows. So they are moved to high numbers, and if possible above the soft limit: a descriptor
 * stays valid there, and takes nothing from the program.
 *
 * Each function returns the new number and closes `fd`, or returns -1 and leaves it open.
 */
#pragma once

/* Stays below the soft limit, in a range that is a quarter as large as the limit. */
int descriptor_move_high(int fd);

/* The same, or above the soft limit, which is raised for the length of one system call. */
int descriptor_move_aside(int fd);
