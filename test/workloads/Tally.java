import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;

/** Counts work in the file that -Dtally names, where a benchmark can read it together with the JVM's CPU clock. */
final class Tally {
    private static final int BYTES = 4096, SLOT_BYTES = 64;
    private static final ByteBuffer COUNTS = map(System.getProperty("tally")).order(ByteOrder.nativeOrder());

    private Tally() {}

    private static ByteBuffer map(String path) {
        if (path == null) return ByteBuffer.allocate(BYTES);
        try (RandomAccessFile file = new RandomAccessFile(path, "rw")) {
            return file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, BYTES);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static long total() {
        long total = 0;
        for (int at = 0; at < BYTES; at += SLOT_BYTES) total += COUNTS.getLong(at);
        return total;
    }

    /** Each thread that counts has a number of its own, below 64. */
    static void add(int thread, int count) {
        COUNTS.putLong(thread * SLOT_BYTES, COUNTS.getLong(thread * SLOT_BYTES) + count);
    }
}
