import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;
import java.util.function.Consumer;

/**
 * Waits for every kind of lock, and times its own waits. Its pool also idles, and its main thread waits on latches.
 *
 * <p>Usage: {@code Contend ROUNDS HOLD_MICROSECONDS [virtual]}. Prints "ready" once Unsafe.park is compiled, and after
 * each line on standard input "SITE NANOSECONDS" for every site and "done".
 */
public class Contend {
    static class Account { }

    @SuppressWarnings("serial")
    static class Mutex extends AbstractQueuedSynchronizer {
        @Override protected boolean tryAcquire(int unused) { return compareAndSetState(0, 1); }
        @Override protected boolean tryRelease(int unused) { return compareAndSetState(1, 0); }
    }

    static final Account ACCOUNT = new Account();
    static final ReentrantLock REENTRANT = new ReentrantLock();
    static final ReentrantReadWriteLock READ_WRITE = new ReentrantReadWriteLock();
    static final StampedLock STAMPED = new StampedLock();
    static final Semaphore SEMAPHORE = new Semaphore(1);
    static final Mutex MUTEX = new Mutex();
    static final Map<String, LongAdder> WAITED = new ConcurrentHashMap<>();

    static void with(Lock lock, Runnable body) {
        lock.lock();
        body.run();
        lock.unlock();
    }

    static void monitor(Runnable body) { synchronized (ACCOUNT) { body.run(); } }
    static void reentrant(Runnable body) { with(REENTRANT, body); }
    static void readWrite(Runnable body) { with(READ_WRITE.writeLock(), body); }
    static void stamped(Runnable body) { with(STAMPED.asWriteLock(), body); }

    static void semaphore(Runnable body) {
        SEMAPHORE.acquireUninterruptibly();
        body.run();
        SEMAPHORE.release();
    }

    static void custom(Runnable body) {
        MUTEX.acquire(1);
        body.run();
        MUTEX.release(1);
    }

    /** Holds the lock while a thread of the pool waits for it. */
    static void contend(String name, Consumer<Runnable> site, ExecutorService pool, long holdNanos)
            throws InterruptedException {
        LongAdder waited = WAITED.computeIfAbsent(name, key -> new LongAdder());
        CountDownLatch finished = new CountDownLatch(1);
        long[] times = new long[2];
        Runnable stopClock = () -> times[1] = System.nanoTime();
        Semaphore started = new Semaphore(0);
        site.accept(() -> {
            pool.execute(() -> {
                started.release();
                times[0] = System.nanoTime();
                site.accept(stopClock);
                finished.countDown();
            });
            do {
                LockSupport.parkNanos(holdNanos);
            } while (!started.tryAcquire());
        });
        finished.await();
        waited.add(times[1] - times[0]);
    }

    public static void main(String[] args) throws IOException, InterruptedException, ReflectiveOperationException {
        long holdNanos = Long.parseLong(args[1]) * 1000;
        ExecutorService pool = args.length > 2
                ? (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null)
                : Executors.newFixedThreadPool(4);
        for (int i = 0; i < 50_000; i++) {
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park();
        }
        System.out.println("ready");
        while (System.in.read() >= 0) {
            WAITED.clear();
            for (int round = Integer.parseInt(args[0]); round > 0; round--) {
                contend("monitor", Contend::monitor, pool, holdNanos);
                contend("reentrant", Contend::reentrant, pool, holdNanos);
                contend("readWrite", Contend::readWrite, pool, holdNanos);
                contend("stamped", Contend::stamped, pool, holdNanos);
                contend("semaphore", Contend::semaphore, pool, holdNanos);
                contend("custom", Contend::custom, pool, holdNanos);
            }
            WAITED.forEach((name, nanos) -> System.out.println(name + " " + nanos));
            System.out.println("done");
        }
        pool.shutdown();
    }
}
