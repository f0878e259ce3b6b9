import java.util.concurrent.ThreadLocalRandom;

/**
 * A service that stalls: every 7 s, a housekeeping thread holds the lock that all requests need for 240 ms. The rest of
 * the time it sleeps, like hundreds of other threads.
 *
 * <p>Usage: {@code Stall FIRST_STALL_SECONDS STALLS IDLE_THREADS}. Prints "ready", and each stall's nanoseconds.
 */
public class Stall {
    static final Object catalogue = new Object();

    static void lookUp() {
        synchronized (catalogue) {
            Split.sink++;
        }
    }

    static void callBackend() throws InterruptedException { Thread.sleep(5 + ThreadLocalRandom.current().nextInt(10)); }
    static void render() { Split.sink = Split.burn(20_000); }
    static void readFromDisk() throws InterruptedException { Thread.sleep(240); }

    static void serve() {
        try {
            while (true) {
                lookUp();
                callBackend();
                render();
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void reloadCatalogue() throws InterruptedException {
        synchronized (catalogue) {
            readFromDisk();
        }
    }

    static void startDaemons(String name, int count, Runnable task) {
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(null, task, name + "-" + i, 256 << 10);
            thread.setDaemon(true);
            thread.start();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        startDaemons("idle", Integer.parseInt(args[2]), Waits::idle);
        startDaemons("worker", 16, Stall::serve);
        System.out.println("ready");
        Thread housekeeper = new Thread(() -> {
            try {
                for (int stall = 0; stall < Integer.parseInt(args[1]); stall++) {
                    Thread.sleep(stall == 0 ? (long) (Double.parseDouble(args[0]) * 1000) : 7000);
                    long begin = System.nanoTime();
                    reloadCatalogue();
                    System.out.println("stall=" + (System.nanoTime() - begin));
                }
                Thread.sleep(500);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }, "housekeeper");
        housekeeper.start();
        housekeeper.join();
    }
}
