import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;

/**
 * Ground truth for perf events: main causes page faults in touch and context switches in nap, and prints how many the
 * kernel counted in each.
 */
public class Faults {
    static final int PAGE = 4096, PAGES = 10_000;

    static long faults() throws IOException {
        String stat = new String(Files.readAllBytes(Paths.get("/proc/thread-self/stat")), "UTF-8");
        String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ");
        return Long.parseLong(fields[7]) + Long.parseLong(fields[9]);
    }

    static long switches() throws IOException {
        long count = 0;
        for (String line : Files.readAllLines(Paths.get("/proc/thread-self/status"))) {
            if (line.contains("ctxt_switches")) count += Long.parseLong(line.split("\\s+")[1]);
        }
        return count;
    }

    static void touch(ByteBuffer memory) {
        for (int page = 0; page < PAGES; page++) memory.put(page * PAGE, (byte) 1);
    }

    static void nap() throws InterruptedException {
        for (int i = 0; i < 500; i++) Thread.sleep(1);
    }

    public static void main(String[] args) throws Exception {
        Path file = Files.createTempFile(Paths.get("."), "pages", "");
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            ByteBuffer memory = channel.map(FileChannel.MapMode.PRIVATE, 0, (long) PAGES * PAGE);
            long faults = Math.max(faults(), faults());
            touch(memory);
            faults = faults() - faults;
            long switches = Math.max(switches(), switches());
            nap();
            switches = switches() - switches;
            System.out.println("touch=" + faults + "\nnap=" + switches);
        }
    }
}
