// Goroutines on small stacks that grow, garbage, faults that become panics, and a child process.
package main

import (
	"fmt"
	"os"
	"os/exec"
)

type tree struct{ left, right *tree }

func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func (t *tree) size() int {
	if t == nil {
		return 0
	}
	return 1 + t.left.size() + t.right.size()
}

func faults(t *tree) (count int) {
	defer func() {
		if recover() != nil {
			count = 1
		}
	}()
	return t.left.size()
}

func main() {
	const goroutines = 200
	results := make(chan int)
	for i := 0; i < goroutines; i++ {
		go func() { results <- grow(13).size() + faults(nil) }()
	}
	total := 0
	for i := 0; i < goroutines; i++ {
		total += <-results
	}
	echoed, err := exec.Command("echo", "child").Output()
	fmt.Println(total, string(echoed), err)
	if len(os.Args) > 1 {
		fmt.Println(grow(0).left)
	}
}
