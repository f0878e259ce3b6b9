import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * Allocates garbage from ever new stacks, and now and then an array that it keeps. Answers each line on standard input
 * as Allocate does.
 */
public class Wander {
    static final int SIZE = 64 << 10;
    static final List<Object> KEPT = new ArrayList<>();
    static volatile Object sink;

    static void left(int path) { wander(path >>> 1); }
    static void right(int path) { wander(path >>> 1); }
    static void keep() { KEPT.add(new byte[SIZE]); }

    static void wander(int path) {
        if (path == 1) sink = new byte[SIZE];
        else if (path % 2 == 0) left(path);
        else right(path);
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        Random random = new Random(1);
        System.out.println("ready");
        while (System.in.read() >= 0) {
            for (int i = 1; i <= 1500; i++) {
                wander(1 << 24 | random.nextInt(1 << 24));
                if (i % 50 == 0) keep();
                Thread.sleep(i % 4 / 3); // so that the profiler sees the garbage before it is collected
            }
            System.out.println("keep " + KEPT.size() * SIZE + "\ndone");
        }
    }
}
