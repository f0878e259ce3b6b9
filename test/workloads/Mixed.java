import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReentrantLock;
import java.util.zip.Inflater;

/**
 * Serves made-up requests, which compute, allocate on the heap and with malloc, and share two locks.
 *
 * <p>Usage: {@code Mixed THREADS [CHURN_SECONDS]}. Prints "ready"; for each line on standard input, which holds a number
 * of milliseconds, prints "served REQUESTS NANOSECONDS" after that time. With CHURN_SECONDS it runs Churn instead.
 */
public class Mixed {
    static final LongAdder SERVED = new LongAdder();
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
            CACHE.put(request % 1000, words);
            sink = compute(request, 500);
        }
        LOCK.lock();
        try {
            sink = compute(request, 500);
        } finally {
            LOCK.unlock();
        }
        SERVED.increment();
    }

    static void descend(int depth, int request) {
        if (depth == 0) serve(request);
        else descend(depth - 1, request);
    }

    public static void main(String[] args) throws Exception {
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            Thread worker = new Thread(() -> {
                for (int request = 0; ; request = request + 1 & 0xFFFFFF) descend(40, request);
            });
            worker.setDaemon(true);
            worker.start();
        }
        if (args.length > 1) Churn.main(new String[] {args[1]});
        else answer();
    }

    static void answer() throws IOException, InterruptedException {
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            long requests = SERVED.sum(), began = System.nanoTime();
            Thread.sleep(Long.parseLong(line));
            System.out.println("served " + (SERVED.sum() - requests) + " " + (System.nanoTime() - began));
        }
    }
}
