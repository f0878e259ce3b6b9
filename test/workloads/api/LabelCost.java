import cprof.Labels;
import java.util.concurrent.ExecutorService;

/**
 * For scripts/bench/labels: prints "VARIANT=NANOSECONDS" for each turn, the time of one set and close. Usage: {@code
 * LabelCost TURNS CALLS}.
 */
public class LabelCost {
    static final String[] ENDPOINTS = {"/orders", "/stock", "/customers", "/search"};
    static final String[] TRACES = new java.util.Random(1).longs(1 << 15)
            .mapToObj(id -> String.format("%016x%016x", id, id * 31)).toArray(String[]::new);
    static final ThreadLocal<String> plain = new ThreadLocal<>();

    static void label(String key, String[] values, int calls) {
        for (int i = 0; i < calls; i++) Labels.set(key, values[i & values.length - 1]).close();
    }

    static void threadLocal(int calls) {
        for (int i = 0; i < calls; i++) {
            plain.set(ENDPOINTS[i & 3]);
            plain.remove();
        }
    }

    static void time(String name, int calls, Runnable loop) {
        long begin = System.nanoTime();
        loop.run();
        System.out.println(name + "=" + (double) (System.nanoTime() - begin) / calls);
    }

    public static void main(String[] args) throws Exception {
        int calls = Integer.parseInt(args[1]);
        boolean hasVirtual = Double.parseDouble(System.getProperty("java.specification.version")) >= 21;
        ExecutorService virtual = hasVirtual ? Tasks.virtualThreads() : null;
        for (int turn = Integer.parseInt(args[0]); turn > 0; turn--) {
            time("ThreadLocal set and remove", calls, () -> threadLocal(calls));
            time("endpoint", calls, () -> label("endpoint", ENDPOINTS, calls));
            try (Labels outer = Labels.set("endpoint", "/orders")) {
                time("nested 32-digit trace id", calls, () -> label("trace", TRACES, calls));
            }
            if (hasVirtual) {
                Runnable loop = () -> label("endpoint", ENDPOINTS, calls);
                virtual.submit(() -> time("endpoint, virtual thread", calls, loop)).get();
            }
        }
    }
}
