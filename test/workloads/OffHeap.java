import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Holds 100 MB from malloc, allocated by compiled code, until a line comes on standard input. */
public class OffHeap {
    static final List<ByteBuffer> KEPT = new ArrayList<>();

    static void keep(int count, int size) {
        for (int i = 0; i < count; i++) {
            KEPT.add(ByteBuffer.allocateDirect(size));
        }
    }

    public static void main(String[] args) throws IOException {
        keep(20_000, 8);
        keep(100, 1 << 20);
        System.out.println("ready");
        System.in.read();
    }
}
