// Compiled code, and the runtime's own under it, for half a second of CPU time.
function fib(n) {
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

function outer() {
  const text = JSON.stringify(Array.from({ length: 20000 }, (_, index) => ({ index })));
  while (process.cpuUsage().user < 500000) {
    fib(28);
    JSON.parse(text);
  }
}

outer();
