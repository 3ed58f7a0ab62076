// Adds the case "c" to goroutines.go.
package main

/*
static __attribute__((noinline)) void in_c(void) { for (volatile int i = 0; i < 500000; i++); }
static void enter_c(void) { in_c(); __asm__ volatile(""); }
*/
import "C"

//go:noinline
func callsC() {
	C.enter_c()
}

func init() {
	cases["c"] = callsC
}
