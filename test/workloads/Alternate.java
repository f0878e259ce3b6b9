import java.io.IOException;

/**
 * Follows each large array at once with small ones, so that most TLABs see an allocation outside them.
 *
 * <p>Usage: {@code Alternate ROUNDS LARGE_BYTES SMALL_COUNT}. Answers each line on standard input as Allocate does.
 */
public class Alternate {
    static volatile Object sink;

    static void large(int bytes) { sink = new byte[bytes - 16]; }
    static void first(int count) { for (int i = 0; i < count; i++) sink = new byte[48]; }
    static void second(int count) { for (int i = 0; i < count; i++) sink = new byte[112]; }

    public static void main(String[] args) throws IOException {
        long rounds = Long.parseLong(args[0]);
        int bytes = Integer.parseInt(args[1]), count = Integer.parseInt(args[2]);
        System.out.println("ready");
        while (System.in.read() >= 0) {
            for (long round = 0; round < rounds; round++) {
                large(bytes);
                first(count);
                second(count);
            }
            System.out.printf("large %d%nfirst %d%nsecond %d%ndone%n", rounds * bytes, rounds * count * 64,
                    rounds * count * 128);
        }
    }
}
