package cprof;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/**
 * Starts, dumps and stops the profile of this JVM. There is one at a time, which {@code cprof-attach} sees and controls
 * too. Any thread may call these methods; each returns when its work is done, and throws {@link ProfilerException} if
 * that fails.
 *
 * <p>Options are those of {@code -agentpath}, between commas: {@code "event=wall,interval=10ms"}. In the name of a
 * file, {@code %p}, {@code %t}, {@code %e} and {@code %n} stand for the pid, the time, the event and a sequence number.
 */
public final class Profiler {
    private Profiler() {}

    /** Starts a new profile of CPU time. */
    public static void start() {
        start("");
    }

    /**
     * Starts a new profile, and forgets the last.
     *
     * @param options what to sample, such as {@code "event=alloc,interval=256k"}; with {@code file=}, that file is
     *     written when the profile stops or the JVM exits
     */
    public static void start(String options) {
        request("start", options, null);
    }

    /**
     * Goes on with a profile that was stopped.
     *
     * @param options the same events and intervals as it was started with
     */
    public static void resume(String options) {
        request("resume", options, null);
    }

    /**
     * Stops the running profile. It can still be dumped.
     *
     * @return the profile as text, in the format named at the start or else as a summary; empty if a file was named at
     *     the start, which is written instead
     */
    public static String stop() {
        return request("stop", "", null);
    }

    /**
     * Stops the running profile and writes it. If the file cannot be written, the profile can still be dumped.
     *
     * @param file its extension picks the format: {@code .html}, {@code .pb.gz} or {@code .collapsed}
     */
    public static void stop(Path file) {
        request("stop", "", file.toAbsolutePath());
    }

    /**
     * Writes the running profile so far, or else the last one.
     *
     * @param file its extension picks the format: {@code .html}, {@code .pb.gz} or {@code .collapsed}
     */
    public static void dump(Path file) {
        dump(file, "");
    }

    /**
     * Writes the running profile so far, or else the last one.
     *
     * @param file where to write it
     * @param options how to write it, such as {@code "threads,total"}
     */
    public static void dump(Path file, String options) {
        request("dump", options, file.toAbsolutePath());
    }

    /**
     * Returns the running profile so far, or else the last one.
     *
     * @param options a text format and how to write it, such as {@code "collapsed,threads"} or {@code "flat=10"}
     * @return the profile in that format
     */
    public static String dumpText(String options) {
        return request("dump", options, null);
    }

    /**
     * Tells what the profiler is doing.
     *
     * @return the same lines as {@code cprof-attach status}
     */
    public static String status() {
        return request("status", "", null);
    }

    private static String request(String action, String options, Path file) {
        // A file's name may hold a comma, but no NUL. The action comes last, so that no option can replace it.
        String items = "owner=the Java API\0" + options.replace(',', '\0') + (file == null ? "" : "\0file=" + file)
                + "\0" + action;
        Agent.connect();
        byte[] answer = Agent.request(items.getBytes(StandardCharsets.UTF_8));
        if (answer == null) {
            throw new ProfilerException("the result is too large for a string; write it to a file", null);
        }
        String text = new String(answer, 1, answer.length - 1, StandardCharsets.UTF_8);
        if (answer[0] == 0) {
            throw new ProfilerException(text, null);
        }
        return text;
    }
}
