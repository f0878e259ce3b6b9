import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;

/** Unpacked LIBRARY NEWER: after a line of input, loads a JNI library, moves another over it, and works in it. */
public class Unpacked {
    static native void work();

    public static void main(String[] args) throws IOException {
        System.out.println("ready");
        System.in.read();
        System.load(args[0]);
        Files.move(Paths.get(args[1]), Paths.get(args[0]), StandardCopyOption.ATOMIC_MOVE);
        long until = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + 500_000_000L;
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < until) {
            work();
        }
        System.out.println("done");
        System.in.read();
    }
}
