import java.util.stream.IntStream;

/** Threads compute inside one monitor. Fixed: each has its own. */
public class Monitor {
    private long balance = 1;

    private synchronized void accrue() {
        for (int day = 0; day < 400_000; day++)
            balance = (balance ^ (balance >>> 29)) * 0x9e3779b97f4a7c15L + 1;
    }

    public static void main(String[] arguments) throws InterruptedException {
        long startNs = System.nanoTime();
        Monitor shared = new Monitor();
        Thread[] threads = new Thread[Runtime.getRuntime().availableProcessors()];

        for (int i = 0; i < threads.length; i++) {
            Monitor account = arguments.length > 0 ? new Monitor() : shared;

            threads[i] = new Thread(() -> IntStream.range(0, 1200).forEach(n -> account.accrue()));
            threads[i].start();
        }
        for (Thread thread : threads)
            thread.join();
        System.out.println("elapsed_s " + (System.nanoTime() - startNs) / 1e9);
    }
}
