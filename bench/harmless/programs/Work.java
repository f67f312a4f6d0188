import java.util.Arrays;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.function.LongSupplier;

/** Monitors and queues, the collector, and the faults that the JVM turns into exceptions. */
public class Work {
    private static long total;

    private static synchronized void add(long amount) {
        total += amount;
    }

    private static void onThreads(LongSupplier work) throws InterruptedException {
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread(null, () -> add(work.getAsLong()), "worker", 256 * 1024);
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println(total);
    }

    private static long exchange(BlockingQueue<Long> queue) {
        long sum = 0;
        for (long i = 0; i < 100_000; i++) {
            queue.add(i);
            add(Long.toString(i * i).hashCode());
            sum += queue.remove();
        }
        return sum;
    }

    private static long makeGarbage() {
        int[][] live = new int[10_000][];
        for (int i = 0; i < 250_000; i++) {
            live[i % live.length] = new int[i % 200];
        }
        System.gc();
        return Arrays.stream(live).mapToLong(array -> array.length).sum();
    }

    private static long descend(long depth) {
        return descend(depth + 1) + 1;
    }

    private static long overflow() {
        long caught = 0;
        for (int i = 0; i < 40; i++) {
            try {
                descend(0);
            } catch (StackOverflowError error) {
                caught++;
            }
        }
        return caught;
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("threads")) {
            BlockingQueue<Long> queue = new ArrayBlockingQueue<>(8);
            onThreads(() -> exchange(queue));
            System.out.println(new ProcessBuilder("echo", "child").inheritIO().start().waitFor());
        } else if (arguments[0].equals("garbage")) {
            onThreads(Work::makeGarbage);
        } else {
            onThreads(Work::overflow);
            descend(0);
        }
    }
}
