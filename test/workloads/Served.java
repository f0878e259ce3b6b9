import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** Gives each endpoint of serve something to show, with little CPU. Prints "ready", and runs until it is killed. */
public class Served {
    static final List<Object> kept = new ArrayList<>();
    static final Object lock = new Object();
    static volatile Object sink;

    static void keep() { kept.add(new byte[32 << 10]); }
    static void drop() { sink = new byte[1 << 18]; }
    static void keepNative() { kept.add(new Deflater()); }

    static void contend() {
        synchronized (lock) {
            try {
                Thread.sleep(5);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < 2; i++) new Thread(() -> { while (true) contend(); }).start();
        System.out.println("ready");
        for (int round = 0; ; round++) {
            keep();
            drop();
            if (round % 4 == 0) keepNative();
            Thread.sleep(10);
        }
    }
}
