package cprof;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * {@code java -jar cprof.jar}: runs the launcher that the jar carries. The JDK's own attach client is not used, because
 * it misreads the replies of JVMs of other versions.
 */
final class Main {
    private NativeParts parts;
    private Process launcher;

    private Main() {}

    public static void main(String[] arguments) throws InterruptedException {
        Main main = new Main();
        Runtime.getRuntime().addShutdownHook(new Thread(main::finish));
        try {
            System.exit(main.start(arguments).waitFor());
        } catch (IOException e) {
            System.err.println("cprof: " + e.getMessage());
            System.exit(1);
        }
    }

    private synchronized Process start(String[] arguments) throws IOException {
        parts = NativeParts.unpack();
        List<String> command = new ArrayList<>(Arrays.asList(parts.launcher().toString(), "--from-jar"));
        command.addAll(Arrays.asList(arguments));
        try {
            launcher = new ProcessBuilder(command).inheritIO().start();
        } catch (IOException e) {
            throw new IOException("cannot run the launcher, which needs glibc: " + e.getMessage(), e);
        }
        return launcher;
    }

    /** After Ctrl-C too, the launcher gets to write its profile, and its status is the one that counts. */
    private synchronized void finish() {
        int status = 1;
        try {
            if (launcher != null) {
                launcher.destroy();
                status = launcher.waitFor();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        if (parts != null) {
            parts.close();
        }
        Runtime.getRuntime().halt(status);
    }
}
