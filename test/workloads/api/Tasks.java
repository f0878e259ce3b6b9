import cprof.Labels;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Work under labels, in methods whose names tell which labels their samples must have. Usage: {@code Tasks CASE}. */
public class Tasks {
    static volatile Object garbage;
    static volatile long sink;

    static void spin(int rounds) {
        long x = sink | 1;
        for (int i = 0; i < rounds; i++) x = x * 31 + (x >>> 7);
        sink = x;
    }

    static void burn(int cpuMillis) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + cpuMillis * 1_000_000L;
        while (threads.getCurrentThreadCpuTime() < end) spin(50_000);
    }

    static void work() {
        burn(25);
        for (int i = 0; i < 50; i++) garbage = new byte[100_000];
        pause(25);
    }

    static void pause(int millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void outer() { work(); }
    static void inner() { work(); }
    static void replaced() { work(); }
    static void hidden() { work(); }
    static void restored() { work(); }
    static void otherThread() { work(); }
    static void tooLong() { work(); }
    static void tooMany() { work(); }
    static void afterDisorder() { work(); }
    static void unlabelled() { work(); }

    static void check(boolean condition) {
        if (!condition) throw new AssertionError();
    }

    static boolean refuses(Runnable call) {
        try {
            call.run();
            return false;
        } catch (IllegalArgumentException | IllegalStateException | NullPointerException e) {
            return true;
        }
    }

    static void nest() throws InterruptedException {
        try (Labels endpoint = Labels.set("endpoint", "/orders")) {
            outer();
            try (Labels user = Labels.set("user", "Zo\u00eb \u4e16\ud83d\ude00")) {
                inner();
                try (Labels other = Labels.set("endpoint", "/stock")) { replaced(); }
                try (Labels none = Labels.set("endpoint", "")) { hidden(); }
            }
            restored();
            Thread thread = new Thread(() -> {
                check(refuses(endpoint::close));
                otherThread();
            });
            thread.start();
            thread.join();
            check(Labels.overflowCount() == 0);
            try (Labels query = Labels.set("query", new String(new char[600]).replace('\0', 'q'))) { tooLong(); }
            check(Labels.overflowCount() == 1);
            for (int i = 0; i < 200; i++) Labels.set("key" + i, "value");
            tooMany();
        }
        Labels first = Labels.set("a", "1"), second = Labels.set("b", "2");
        first.close();
        try (Labels third = Labels.set("c", "3"); Labels fourth = Labels.set("d", "4")) {
            second.close();
            first.close();
            afterDisorder();
        }
        check(refuses(() -> Labels.set("thread", "x")) && refuses(() -> Labels.set("", "x")));
        check(refuses(() -> Labels.set("key", null)));
        unlabelled();
    }

    static void steps() {
        for (int step = 0; step < 4; step++) {
            spin(40_000);
            garbage = new byte[50_000];
            if (step % 2 == 0) Thread.yield();
            else pause(1);
        }
    }

    static void red() { steps(); }
    static void green() { steps(); }
    static void plain() { steps(); }

    static void runTask(int number) {
        if (number % 3 == 0) {
            plain();
            return;
        }
        try (Labels colour = Labels.set("colour", number % 3 == 1 ? "red" : "green");
                Labels trace = Labels.set("trace", Integer.toString(number))) {
            if (number % 3 == 1) red();
            else green();
        }
    }

    static void share(ExecutorService executor) throws InterruptedException {
        for (int i = 0; i < 1500; i++) {
            int number = i;
            executor.execute(() -> runTask(number));
        }
        executor.shutdown();
        check(executor.awaitTermination(1, TimeUnit.MINUTES));
    }

    static ExecutorService virtualThreads() throws ReflectiveOperationException {
        return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }

    /** More virtual threads hold a label at once than the table has slots; afterwards all are free again. */
    static void crowd() throws Exception {
        int count = 40_000;
        CountDownLatch labelled = new CountDownLatch(count), release = new CountDownLatch(1);
        ExecutorService executor = virtualThreads();
        for (int i = 0; i < count; i++) {
            executor.submit(() -> {
                try (Labels label = Labels.set("crowd", "yes")) {
                    labelled.countDown();
                    release.await();
                }
                return null;
            });
        }
        labelled.await();
        long overflows = Labels.overflowCount();
        release.countDown();
        executor.shutdown();
        check(executor.awaitTermination(1, TimeUnit.MINUTES));
        share(virtualThreads());
        System.out.println("overflows=" + overflows + "\nlater=" + (Labels.overflowCount() - overflows));
    }

    static void contend() throws InterruptedException {
        Object monitor = new Object();
        Thread waiter = new Thread(() -> {
            try (Labels job = Labels.set("job", "kept")) {
                synchronized (monitor) {
                    garbage = new Object[] {new byte[8 << 20], ByteBuffer.allocateDirect(8 << 20)};
                }
            }
        });
        synchronized (monitor) {
            waiter.start();
            while (waiter.getState() != Thread.State.BLOCKED) pause(1);
            pause(20);
        }
        waiter.join();
    }

    static void await() throws Exception {
        try (Labels job = Labels.set("job", "early")) {
            System.out.println("ready");
            System.in.read();
        }
    }

    /** Values that never repeat, until the profile has no room for them. */
    static void flood() {
        for (int i = 0; i < 3000; i++) {
            try (Labels trace = Labels.set("trace", "0123456789abcdef0123456789abcdef-" + i)) {
                spin(200_000);
            }
        }
    }

    /** More threads than the table has places, and none closes its label. */
    static void forget() throws InterruptedException {
        for (int i = 0; i < 33_000; i++) {
            Thread thread = new Thread(() -> Labels.set("job", "forgotten"));
            thread.start();
            thread.join();
        }
        System.out.println("overflows=" + Labels.overflowCount());
    }

    static void first() { spin(3000); }
    static void second() { spin(3000); }
    static void third() { spin(3000); }

    /** The short values compete for one place among the frequent labels. */
    static void repeat() {
        String user = String.join("", java.util.Collections.nCopies(9, "Zo\u00eb "));
        for (int i = 0; i < 20_000; i++) {
            try (Labels label = Labels.set("k", "a-z")) { first(); }
            try (Labels label = Labels.set("k", "b-z"); Labels inner = Labels.set("user", user)) { second(); }
            try (Labels label = Labels.set("other", "a-z")) { third(); }
        }
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "nest": nest(); break;
            case "pool": share(Executors.newFixedThreadPool(8)); break;
            case "virtual": share(virtualThreads()); break;
            case "crowd": crowd(); break;
            case "contend": contend(); break;
            case "forget": forget(); break;
            case "repeat": repeat(); break;
            case "await": await(); break;
            default: flood();
        }
    }
}
