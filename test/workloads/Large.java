import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * A JVM that is large in one respect. Prints "ready".
 *
 * <p>{@code Large classes N} loads N classes, and then asks for a safepoint every millisecond, as a busy collector
 * would. For each line of input it prints the longest that this took since the last, as "longest_us=N".
 * {@code Large stacks N} runs under N distinct stacks.
 */
public class Large {
    static volatile long longest, sink;

    public static class Payload {
        public int a() { return 1; }
        public int b() { return 2; }
        public int c() { return 3; }
        public int d() { return 4; }
        public int e() { return 5; }
        public int f() { return 6; }
        public int g() { return 7; }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] code) { return defineClass(null, code, 0, code.length); }
    }

    /** A thousand to a loader, each under a name of its own. */
    static List<Object> load(int count) throws Exception {
        byte[] bytes = new byte[4096];
        String template = new String(bytes, 0, Large.class.getResourceAsStream("Large$Payload.class").read(bytes), "ISO-8859-1");
        List<Object> instances = new ArrayList<>();
        Loader loader = null;
        for (int i = 0; i < count; i++) {
            if (i % 1000 == 0) loader = new Loader();
            byte[] code = template.replace("Payload", "P" + (100_000 + i)).getBytes("ISO-8859-1");
            instances.add(loader.define(code).getMethods());
        }
        return instances;
    }

    static void askForSafepoints() {
        for (; ; java.util.concurrent.locks.LockSupport.parkNanos(1_000_000)) {
            long start = System.nanoTime();
            Thread.getAllStackTraces();
            longest = Math.max(longest, System.nanoTime() - start);
        }
    }

    static long branch(int path, int depth) {
        if (depth == 0) {
            Shapes.spin(20_000);
            return 0;
        }
        return 1 + (path % 2 == 0 ? left(path / 2, depth - 1) : right(path / 2, depth - 1));
    }

    static long left(int path, int depth) { return branch(path, depth) + 1; }
    static long right(int path, int depth) { return branch(path, depth) + 2; }

    public static void main(String[] args) throws Exception {
        int n = Integer.parseInt(args[1]);
        List<Object> kept = load(args[0].equals("classes") ? n : 0);
        System.gc();
        System.out.println("ready");
        for (Random random = new Random(1); args[0].equals("stacks"); ) sink = branch(random.nextInt(n), 20);
        Redefine.daemon(Large::askForSafepoints);
        for (int round = 0; System.in.read() >= 0; longest = 0)
            System.out.println("round=" + round++ + " longest_us=" + longest / 1000);
        sink = kept.size();
    }
}
