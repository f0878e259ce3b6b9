import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;

/** Starts short virtual threads for ever, each of which yields once, and counts them in a Tally. Needs JDK 21. */
public class Swarm {
    static final int AT_ONCE = 1000;

    public static void main(String[] args) throws Exception {
        ExecutorService executor = Parked.perTask();
        for (boolean isFirst = true; ; isFirst = false) {
            CountDownLatch done = new CountDownLatch(AT_ONCE);
            for (int i = 0; i < AT_ONCE; i++) {
                executor.execute(() -> {
                    Thread.yield();
                    done.countDown();
                });
            }
            done.await();
            Tally.add(0, AT_ONCE);
            if (isFirst) System.out.println("ready");
        }
    }
}
