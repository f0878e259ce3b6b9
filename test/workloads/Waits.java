import java.io.IOException;
import java.net.ServerSocket;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.channels.Selector;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/**
 * Ground truth for elapsed time: threads that spend it in several ways, and measure how much at each call site.
 *
 * <p>Usage: {@code Waits SECONDS IDLE_THREADS}. Prints "ready", waits for a line, runs, and prints "SITE=NANOSECONDS".
 * The two sleeps differ only in their caller.
 */
public class Waits {
    interface Step {
        void run(int millis) throws Exception;
    }

    static final Map<String, Long> spent = new ConcurrentHashMap<>();
    static final Object monitor = new Object();

    static void sleepHere(int millis) throws InterruptedException { Thread.sleep(millis); }
    static void sleepThere(int millis) throws InterruptedException { Thread.sleep(millis); }
    static void select(Selector selector, int millis) throws IOException { selector.select(millis); }
    static void idle() { while (true) LockSupport.park(); }

    static void compute(int millis) {
        for (long end = System.nanoTime() + millis * 1_000_000L; System.nanoTime() < end; ) Split.burn(1000);
    }

    static void read(Socket socket, int millis) throws IOException {
        socket.setSoTimeout(millis);
        try {
            throw new IllegalStateException("read " + socket.getInputStream().read());
        } catch (SocketTimeoutException expected) {
            return;
        }
    }

    static void enter(int millis) {
        synchronized (monitor) {
            Split.sink++;
        }
    }

    static void hold(int millis) throws InterruptedException {
        synchronized (monitor) {
            Thread.sleep(2 * millis);
        }
        Thread.sleep(5);
    }

    static Thread alternate(long end, String firstName, Step first, String secondName, Step second) {
        Thread thread = new Thread(() -> {
            try {
                Random random = new Random(1);
                for (int turn = 0; System.nanoTime() < end; turn++) {
                    int millis = 80 + random.nextInt(160);
                    long begin = System.nanoTime();
                    (turn % 2 == 0 ? first : second).run(millis);
                    spent.merge(turn % 2 == 0 ? firstName : secondName, System.nanoTime() - begin, Long::sum);
                }
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
        }, firstName);
        thread.start();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        for (int i = Integer.parseInt(args[1]); i > 0; i--) {
            Thread thread = new Thread(null, Waits::idle, "idle-" + i, 256 << 10);
            thread.setDaemon(true);
            thread.start();
        }
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket socket = new Socket(server.getInetAddress(), server.getLocalPort());
                Selector selector = Selector.open()) {
            System.out.println("ready");
            System.in.read();
            long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
            Thread[] threads = {
                alternate(end, "sleepHere", Waits::sleepHere, "sleepThere", Waits::sleepThere),
                alternate(end, "compute", Waits::compute, "select", millis -> select(selector, millis)),
                alternate(end, "read", millis -> read(socket, millis), "enter", Waits::enter),
                alternate(end, "hold", Waits::hold, "hold", Waits::hold)};
            for (Thread thread : threads) thread.join();
        }
        spent.forEach((site, nanoseconds) -> System.out.println(site + "=" + nanoseconds));
    }
}
