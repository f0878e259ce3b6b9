import java.util.Arrays;

/**
 * Ground truth for whole stacks: main calls step1, which calls step2, and so on to step8, by every kind of call. So the
 * steps in any sample count up from 1 without a gap. They are tiny, so most time goes to prologues, epilogues, adapters
 * and dispatch, and to throwing. Usage: {@code Chain SECONDS}. Prints "ready".
 */
public class Chain {
    interface Fourth {
        long step4(long x);
    }

    abstract static class Sixth {
        abstract long step6(long x);
    }

    static class Thrown extends RuntimeException {
        private static final long serialVersionUID = 1;

        Thrown() { super(null, null, false, false); }
    }

    static final Fourth[] fourths = {
        new Fourth() { public long step4(long x) { return step5(x, 1, 2, 3, 4, 5, 6, 7, 8.0); } },
        new Fourth() { public long step4(long x) { return step5(x, 2, 2, 3, 4, 5, 6, 7, 8.0); } },
        new Fourth() { public long step4(long x) { return step5(x, 3, 2, 3, 4, 5, 6, 7, 8.0); } }};
    static final Sixth[] sixths = {
        new Sixth() { long step6(long x) { return step7(x) + 1; } },
        new Sixth() { long step6(long x) { return step7(x) + 2; } },
        new Sixth() { long step6(long x) { return step7(x) + 3; } }};
    static final Thrown thrown = new Thrown();
    static Object[] objects = new Object[20];
    static volatile long sink;

    static long step1(long x) { return step2(x) + 1; }

    static long step2(long x) {
        try {
            return step3(x);
        } catch (Thrown expected) {
            return 0;
        }
    }

    static long step3(long x) { return fourths[(int) (x % 3)].step4(x) + 1; }

    static long step5(long x, long a, long b, long c, long d, long e, long f, long g, double h) {
        return sixths[(int) (x % 3)].step6(x) + a + b + c + d + e + f + g + (long) h;
    }

    static synchronized long step7(long x) { return step8(x) + 1; }

    static long step8(long x) {
        if (x % 64 == 0) throw thrown;
        if (x % 16 == 1) objects = Arrays.copyOf(objects, objects.length);
        return x % 16 == 2 ? (long) Math.sin(x) : x;
    }

    public static void main(String[] args) {
        System.out.println("ready");
        for (long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9); System.nanoTime() < end; )
            for (int i = 0; i < 10_000; i++) sink = step1(i);
    }
}
