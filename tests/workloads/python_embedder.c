/* A program with an interpreter in a library, which takes the arguments that python does. */
#include <Python.h>

int main(int argc, char **argv)
{
	return Py_BytesMain(argc, argv);
}
