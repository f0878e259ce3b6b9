import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.function.LongUnaryOperator;

/**
 * Runs a new class on each command, and lets it be unloaded, so that its code's addresses are used again.
 *
 * <p>Prints "ready". For each line of input, "MILLISECONDS NAME", it collects the class before, runs a copy of
 * Phases$Template that is called NAME (in which \n stands for a newline), and prints "done COUNT BEGAN_NS ENDED_NS" by
 * CLOCK_MONOTONIC.
 */
public class Phases {
    static volatile long sink;
    static LongUnaryOperator current;

    public static class Template implements LongUnaryOperator {
        public long applyAsLong(long x) {
            for (int i = 0; i < 300; i++) x = x * 31 + (x >>> 7);
            return x;
        }
    }

    static class OneShotLoader extends ClassLoader {
        Class<?> define(byte[] code) { return defineClass(null, code, 0, code.length); }
    }

    /** A string as a class file holds it, one character for each byte. */
    static String constant(String text) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new DataOutputStream(bytes).writeUTF(text);
        return bytes.toString("ISO-8859-1");
    }

    static LongUnaryOperator renamedTemplate(String name) throws Exception {
        StringBuilder template = new StringBuilder();
        try (InputStream in = Phases.class.getResourceAsStream("Phases$Template.class")) {
            for (int b; (b = in.read()) >= 0; ) template.append((char) b);
        }
        String renamed = template.toString().replace(constant("Phases$Template"), constant(name));
        Class<?> copy = new OneShotLoader().define(renamed.getBytes(StandardCharsets.ISO_8859_1));
        return (LongUnaryOperator) copy.getConstructor().newInstance();
    }

    /** For any time but 0, calls it often enough to have it compiled. */
    static void run(long milliseconds) {
        long end = System.nanoTime() + milliseconds * 1_000_000;
        for (int i = 0; milliseconds > 0 && (i < 5000 || System.nanoTime() < end); i++) sink = current.applyAsLong(i);
    }

    public static void main(String[] args) throws Exception {
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("ready");
        int count = 0;
        for (String line; (line = commands.readLine()) != null; ) {
            String[] words = line.split(" ", 2);
            current = null;
            System.gc();
            System.gc();
            long began = System.nanoTime();
            current = renamedTemplate(words[1].replace("\\n", "\n"));
            run(Long.parseLong(words[0]));
            long ended = System.nanoTime();
            System.out.println("done " + ++count + " " + began + " " + ended);
        }
    }
}
