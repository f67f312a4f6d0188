// Go calls C, which takes a lock and starts threads that call Go.
package main

/*
#include <pthread.h>

extern void tally(long);

static inline void *compute(void *unused)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	for (int round = 0; round < 20; round++) {
		unsigned long hash = round + 1;

		pthread_mutex_lock(&lock);
		for (int i = 0; i < 20000; i++)
			hash = (hash ^ (hash >> 29)) * 0x9e3779b97f4a7c15;
		pthread_mutex_unlock(&lock);
		tally(hash % 1000);
	}
	return unused;
}

static inline void compute_on_two_threads(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, compute, NULL);
	compute(NULL);
	pthread_join(thread, NULL);
}
*/
import "C"

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
)

var total int64

//export tally
func tally(value C.long) {
	seen := map[int]bool{}
	for i := 0; i < int(value); i++ {
		seen[i*i%997] = true
	}
	atomic.AddInt64(&total, int64(len(seen)))
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 32; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			C.compute_on_two_threads()
		}()
	}
	group.Wait()
	// glibc does this by sending each thread a signal of its own. Go itself can deadlock if a
	// C thread is entering Go just then, with its signals blocked.
	err := syscall.Setgid(os.Getgid())
	fmt.Println(total, err)
}
