import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Allocates native memory in every usual way, through a JNI library that it loads only when it is first told to work.
 *
 * <p>Usage: {@code NativeAllocate LIBRARY MEGABYTES KEPT_MEGABYTES}, both for each site. Prints "ready", and after each
 * line on standard input "SITE BYTES" for every site and "done". The sites that begin with "keep" never free.
 * With a second library as a fourth argument, it only loads, calls and unloads that one, without end.
 */
public class NativeAllocate {
    static final List<ByteBuffer> BUFFERS = new ArrayList<>();

    /** Returns the lines of the library's sites. */
    static native String allocate(long bytes, long keptBytes);

    /** Which library the JNI library's calls to malloc lead to. */
    static native String mallocOwner();

    static native void reloadForEver(String library);

    static long keepBuffers(long due) {
        long bytes = 0;
        for (; bytes < due; bytes += 20_000) BUFFERS.add(ByteBuffer.allocateDirect(20_000));
        return bytes;
    }

    public static void main(String[] args) throws IOException {
        long keptBytes = Long.parseLong(args[2]) << 20;
        System.out.println("ready");
        if (args.length > 3) {
            System.load(args[0]);
            reloadForEver(args[3]);
        }
        while (System.in.read() >= 0) {
            System.load(args[0]);
            System.out.print(allocate(Long.parseLong(args[1]) << 20, keptBytes));
            System.out.println("keepBuffers " + keepBuffers(keptBytes));
            System.out.println("malloc is in " + mallocOwner() + "\ndone");
        }
    }
}
