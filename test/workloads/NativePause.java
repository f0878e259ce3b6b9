import java.lang.management.ManagementFactory;
import java.util.Arrays;

/** Pause, under native frames. Usage: {@code NativePause DEPTH SECONDS RATE_HZ LIBRARY}. */
public class NativePause {
    static native int spin(int depth, long nanos, int[] gaps, int count);

    public static void main(String[] args) {
        System.load(args[3]);
        int depth = Integer.parseInt(args[0]), count = 0;
        for (int i = 0; i < 100; i++) spin(depth, 10_000_000, Pause.gaps, 0);
        long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        for (int i = 0; i < Integer.parseInt(args[1]) * 100; i++) count = spin(depth, 10_000_000, Pause.gaps, count);
        long spent = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start;
        int expected = (int) (spent / 1e9 * Integer.parseInt(args[2]));
        Arrays.sort(Pause.gaps, 0, count);
        System.out.println("samples=" + expected + " median_ns=" + Pause.gaps[Math.max(0, count - expected / 2 - 1)]);
    }
}
