# Threads, fibers, a fork, and overflows of the machine's stack.
lock = Mutex.new
total = 0
Array.new(3) do |seed|
  Thread.new do
    squares = Enumerator.new { |out| (1..).each { |i| out << (i * i + seed).to_s } }
    20_000.times { lock.synchronize { total += squares.next.sum } }
  end
end.each(&:join)
puts total

$stdout.flush
Process.wait(fork { exit!((1..300_000).sum { |i| i % 7 } % 100) })
puts $?.exitstatus

nested = 100_000.times.reduce([]) { |inner, _| [inner] }
3.times do
  Thread.new do
    Marshal.dump(nested)
  rescue SystemStackError => error
    puts error.class
  end.join
end
