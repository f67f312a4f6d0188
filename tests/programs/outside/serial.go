// One goroutine computes for half a second, while the runtime's other threads have nothing to do.
package main

import "time"

var sink uint64

//go:noinline
func loadInput() {
	for i := 0; i < 1000000; i++ {
		sink = (sink ^ sink>>29) * 0x9e3779b97f4a7c15
	}
}

func main() {
	for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
		loadInput()
	}
}
