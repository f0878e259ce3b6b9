import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Makes blocking calls side by side, each of which must time out after 400 ms, and prints "CALL=MILLISECONDS".
 *
 * <p>Usage: {@code Timeouts LIBRARY}. The native calls do not retry on EINTR.
 */
public class Timeouts {
    interface Call {
        void run() throws Exception;
    }

    static final int MILLIS = 400;
    static final List<Thread> threads = new ArrayList<>();

    static native void nativePoll(int millis);
    static native void nativeSleep(int millis);

    static void time(String name, Call call) {
        threads.add(new Thread(() -> {
            long begin = System.nanoTime();
            try {
                call.run();
            } catch (SocketTimeoutException expected) {
                Split.sink++;
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
            System.out.println(name + "=" + (System.nanoTime() - begin) / 1_000_000);
        }));
    }

    /** Fills the server's backlog, after which the kernel leaves a connection unanswered. */
    static List<Socket> fill(ServerSocket server) throws IOException {
        List<Socket> sockets = new ArrayList<>();
        try {
            while (true) {
                sockets.add(new Socket());
                sockets.get(sockets.size() - 1).connect(server.getLocalSocketAddress(), 100);
            }
        } catch (SocketTimeoutException full) {
            return sockets;
        }
    }

    public static void main(String[] args) throws Exception {
        System.load(args[0]);
        ServerSocket full = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        ServerSocket lonely = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        List<Socket> sockets = fill(full);
        Selector selector = Selector.open();
        lonely.setSoTimeout(MILLIS);
        sockets.get(0).setSoTimeout(MILLIS);
        time("sleep", () -> Thread.sleep(MILLIS));
        time("park", () -> LockSupport.parkNanos(MILLIS * 1_000_000L));
        time("select", () -> selector.select(MILLIS));
        time("accept", lonely::accept);
        time("connect", () -> new Socket().connect(full.getLocalSocketAddress(), MILLIS));
        time("read", () -> sockets.get(0).getInputStream().read());
        time("nativePoll", () -> nativePoll(MILLIS));
        time("nativeSleep", () -> nativeSleep(MILLIS));
        for (Thread thread : threads) thread.start();
        for (Thread thread : threads) thread.join();
    }
}
