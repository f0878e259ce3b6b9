import java.io.FileInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Ways of spending CPU time that profilers count or walk wrongly. Usage: {@code Shapes SHAPE [N]}. Prints "ready",
 * waits for a line with the milliseconds of CPU time to spend, spends them, and prints "cpu_ns=N" for the threads that
 * did. It does so for every line, and ends with its input.
 */
public class Shapes {
    static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    static final AtomicLong spent = new AtomicLong();
    static volatile long sink;

    static long cpuNanos() { return threads.getCurrentThreadCpuTime(); }

    static void spin(int rounds) {
        long x = sink | 1;
        for (int i = 0; i < rounds; i++) x = x * 6364136223846793005L + (x >>> 29);
        sink = x;
    }

    static void burn(long nanos) {
        for (long end = cpuNanos() + nanos; cpuNanos() < end; ) spin(50_000);
    }

    static void measured(Runnable work) {
        long start = cpuNanos();
        work.run();
        spent.addAndGet(cpuNanos() - start);
    }

    static Thread started(String name, Runnable work) {
        Thread thread = new Thread(null, () -> measured(work), name, 4 << 20);
        thread.start();
        return thread;
    }

    static void copy(byte[] from, byte[] to) {
        for (int i = 0; i < 100; i++) System.arraycopy(from, i, to, 0, from.length - i);
    }

    /** Half the time in reads of this many bytes, which no signal cuts short, and half in Java. */
    static void syscalls(long nanos, int bytes) {
        try (RandomAccessFile holes = new RandomAccessFile("holes", "rw")) {
            holes.setLength(bytes);
            ByteBuffer buffer = ByteBuffer.allocateDirect(bytes);
            for (long end = cpuNanos() + nanos, start; (start = cpuNanos()) < end; burn(cpuNanos() - start))
                read(holes.getChannel(), buffer, start + 2_000_000 + (sink & 0x1fffff));
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    static void read(FileChannel file, ByteBuffer buffer, long untilCpuNanos) throws IOException {
        do file.read(buffer.duplicate(), 0);
        while (cpuNanos() < untilCpuNanos);
    }

    static int descend(int depth, Runnable atBottom) {
        if (depth > 0) return descend(depth - 1, atBottom) + 1;
        atBottom.run();
        return 0;
    }

    /** Gives up its carrier again and again, so that all but its top frames are frozen. */
    static void yielding(long nanos) {
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end; Thread.yield()) spin(200_000);
    }

    static void virtual(long nanos, int depth) throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        for (int i = 0; i < 20; i++) {
            ((Thread) start.invoke(null, (Runnable) () -> descend(depth, () -> yielding(nanos / 20)))).join();
            if (i % 5 == 0) System.gc();
        }
    }

    /** Little but freezing and thawing, at every depth. */
    static void resuming(long nanos, int depth) throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        long end = System.nanoTime() + nanos;
        ((Thread) start.invoke(null, (Runnable) () -> {
            while (System.nanoTime() < end) descend(depth, Thread::yield);
        })).join();
    }

    static void crowd(int count) {
        CountDownLatch never = new CountDownLatch(1);
        for (int i = 0; i < count; i++) {
            Thread idle = new Thread(null, () -> {
                try {
                    never.await();
                } catch (InterruptedException e) {
                    sink++;
                }
            }, "idle-" + i, 256 << 10);
            idle.setDaemon(true);
            idle.start();
        }
    }

    /** Threads that each wake now and then, for a fifth of a millisecond. */
    static void waking(long nanos, int count) throws InterruptedException {
        List<Thread> all = new ArrayList<>();
        long rounds = nanos / count / 200_000;
        for (int i = 0; i < count; i++) {
            all.add(started("worker", () -> {
                for (long round = 0; round < rounds; round++) {
                    LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(count * 600_000L));
                    burn(150_000);
                }
            }));
        }
        for (Thread thread : all) thread.join();
    }

    static void openFiles(int count) throws IOException {
        List<FileInputStream> files = new ArrayList<>();
        for (int i = 0; i < count; i++) files.add(new FileInputStream("/dev/null"));
        for (FileInputStream file : files) file.close();
    }

    static void spend(String shape, long nanos, int n) throws Exception {
        switch (shape) {
        case "syscalls":
            started("worker", () -> syscalls(nanos, n)).join();
            break;
        case "copy":
            byte[] from = new byte[1 << 16], to = from.clone();
            for (long end = cpuNanos() + nanos; cpuNanos() < end; ) copy(from, to);
            break;
        case "short":
            while (spent.get() < nanos) started("worker", () -> burn(2_000_000)).join();
            break;
        case "unequal": // worker-K gets K shares
            List<Thread> all = new ArrayList<>();
            for (int i = 1; i <= n; i++) {
                long share = nanos * i / (n * (n + 1) / 2);
                all.add(started("worker-" + i, () -> burn(share)));
            }
            for (Thread thread : all) thread.join();
            break;
        case "deep": // a fixed amount of work, about a nanosecond a round, so that ending proves progress
            started("worker", () -> descend(n, () -> {
                for (long done = 0; done < nanos; done += 100_000) spin(100_000);
            })).join();
            break;
        case "overflow": // on a stack of n KB
            Thread overflowing = new Thread(null, () -> {
                try {
                    descend(Integer.MAX_VALUE, null);
                } catch (StackOverflowError expected) {
                    spent.set(1);
                }
            }, "worker", (long) n << 10);
            overflowing.start();
            overflowing.join();
            break;
        case "waking":
            waking(nanos, n);
            break;
        case "virtual":
            virtual(nanos, n);
            break;
        case "resuming":
            resuming(nanos, n);
            break;
        case "crowd":
            openFiles(800);
            started("worker", () -> burn(nanos)).join();
            break;
        case "exec":
            for (int i = 0; i < n; i++) {
                burn(nanos / n);
                Process child = new ProcessBuilder("ls", "-l", "/proc/self/fd").inheritIO().start();
                if (child.waitFor() != 0) throw new IllegalStateException("the child ended with " + child.exitValue());
            }
            break;
        default:
            measured(() -> burn(nanos));
        }
    }

    public static void main(String[] args) throws Exception {
        int n = args.length > 1 ? Integer.parseInt(args[1]) : 0;
        if (args[0].equals("crowd")) crowd(n);
        System.out.println("ready");
        for (java.util.Scanner lines = new java.util.Scanner(System.in); lines.hasNextLong(); ) {
            spent.set(0);
            long millis = lines.nextLong();
            if (millis < 0) System.exit((int) -millis);
            spend(args[0], millis * 1_000_000, n);
            System.out.println("cpu_ns=" + spent);
        }
    }
}
