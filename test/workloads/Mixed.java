import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.zip.Inflater;

/**
 * Serves made-up requests, which compute, allocate on the heap and with malloc, and share two locks.
 *
 * <p>Usage: {@code Mixed THREADS [CHURN_SECONDS]}. Prints "ready", and counts requests in a Tally. It prints "served=N"
 * for each byte of its input, and ends with that; with CHURN_SECONDS it runs Churn instead. With -Dcrowded=true, one
 * request in 256 sleeps while it holds a lock, so that there are waits even on a single core, and 200 threads are idle.
 */
public class Mixed {
    static final boolean IS_CROWDED = Boolean.getBoolean("crowded");
    /** A benchmark wants few, so that no full collection lands in some measurements and not in others. */
    static final int CACHED = Integer.getInteger("cached", 1000);
    static final long PAUSE_NS = 200_000;
    static final ReentrantLock LOCK = new ReentrantLock();
    static final Map<Integer, List<String>> CACHE = new HashMap<>();
    static volatile long sink;

    static long compute(long x, int steps) {
        for (int i = 0; i < steps; i++) x = x * 31 + (x >>> 7);
        return x;
    }

    static void serve(int request) {
        List<String> words = new ArrayList<>();
        for (int i = 0; i < 100; i++) words.add(Long.toString(compute(request + i, 20)));
        new Inflater().end();
        synchronized (CACHE) {
            CACHE.put(request % CACHED, words);
            sink = compute(request, 500);
            if (IS_CROWDED && request % 512 == 0) LockSupport.parkNanos(PAUSE_NS);
        }
        LOCK.lock();
        try {
            sink = compute(request, 500);
            if (IS_CROWDED && request % 512 == 256) LockSupport.parkNanos(PAUSE_NS);
        } finally {
            LOCK.unlock();
        }
    }

    static void descend(int depth, int request) {
        if (depth == 0) serve(request);
        else descend(depth - 1, request);
    }

    static void work(int worker) {
        for (int request = 0; ; request = request + 1 & 0xFFFFFF) {
            descend(40, request);
            Tally.add(worker, 1);
        }
    }

    static void idle() {
        for (; ; ) LockSupport.park();
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            int worker = i;
            Parked.startPlatform(() -> work(worker), "worker-" + i);
        }
        for (int i = 0; IS_CROWDED && i < 200; i++) Parked.startPlatform(Mixed::idle, "idle-" + i);
        if (args.length > 1) {
            Churn.main(new String[] {args[1]});
            return;
        }
        System.out.println("ready");
        while (System.in.read() >= 0) System.out.println("served=" + Tally.total());
    }
}
