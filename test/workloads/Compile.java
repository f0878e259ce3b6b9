import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/**
 * A real program with deep stacks and a long warm-up: javac compiles generated sources in memory, on the main thread.
 *
 * <p>Usage: {@code Compile SECONDS [ROUNDS]}. Prints "ready", and when the time is up or the rounds are done
 * "compiled ROUNDS" and the CPU time that main used. Every run compiles the same sources in the same order.
 */
public class Compile {
    static final int CLASSES_PER_ROUND = 3;
    static final int METHODS_PER_CLASS = 8;

    /** Bodies of a method that takes {@code List<String> words} and {@code int n}; # stands for a number. */
    static final String[] BODIES = {
        "return words.stream().filter(w -> w.length() > #).map(String::trim).collect(Collectors.toList());",
        "Map<Integer, List<String>> m = new TreeMap<>();"
            + " for (String w : words) m.computeIfAbsent(w.length() % #, k -> new ArrayList<>()).add(w); return m;",
        "switch (words.get(n)) { case \"a#\": return #; case \"b#\": return n * #L; default: return words; }",
        "try (StringReader r = new StringReader(words.get(#))) { return r.read() + \"/\" + n; }"
            + " catch (IOException | RuntimeException e) { return e; } finally { count += #; }",
        "return new Comparator<String>() { public int compare(String a, String b) { return a.length() * # - n; } };",
        "long[][] t = new long[n][#]; for (int i = 0; i < n; i++) for (int j = 1; j < #; j++)"
            + " t[i][j] = (t[i][j - 1] << 3 ^ i) % (j + #); return t;",
        "synchronized (this) { int i = #; do { count += i > n ? i / 2 : -i; } while (--i > 0); } return count;",
        "Function<Integer, Optional<Double>> f = x -> x > # ? Optional.of(x / #.0) : Optional.empty();"
            + " return f.andThen(o -> o.orElse(0.0)).apply(n);",
        "class Local<T extends Comparable<T>> { T larger(T a, T b) { return a.compareTo(b) > 0 ? a : b; } }"
            + " return new Local<Integer>().larger(n, #);",
        "for (Kind k : Kind.values()) switch (k) { case RED: count += #; break; default: assert n > # : k; }"
            + " return String.format(\"%d %s\", count, words);",
    };

    static JavaFileObject source(String name, Random random) {
        StringBuilder text = new StringBuilder("import java.io.*; import java.util.*; import java.util.function.*;"
            + " import java.util.stream.*;\nclass " + name + " { enum Kind { RED, GREEN } int count;\n");
        for (int i = 0; i < METHODS_PER_CLASS; i++) {
            String body = BODIES[random.nextInt(BODIES.length)].replace("#", String.valueOf(1 + random.nextInt(99)));
            text.append("Object m").append(i).append("(List<String> words, int n) { ").append(body).append(" }\n");
        }
        text.append("}\n");
        return new SimpleJavaFileObject(URI.create("memory:///" + name + ".java"), JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoreEncodingErrors) {
                return text;
            }
        };
    }

    static class DiscardOutput extends ForwardingJavaFileManager<JavaFileManager> {
        DiscardOutput(JavaFileManager files) {
            super(files);
        }

        @Override
        public JavaFileObject getJavaFileForOutput(Location place, String name, JavaFileObject.Kind kind,
                                                   FileObject sibling) {
            return new SimpleJavaFileObject(URI.create("memory:///" + name + kind.extension), kind) {
                @Override
                public OutputStream openOutputStream() {
                    return new ByteArrayOutputStream();
                }
            };
        }
    }

    public static void main(String[] args) {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        JavaFileManager files = new DiscardOutput(javac.getStandardFileManager(null, null, null));
        Random random = new Random(1);
        int most = args.length > 1 ? Integer.parseInt(args[1]) : Integer.MAX_VALUE;
        System.out.println("ready");
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        int rounds = 0;
        for (; rounds < most && System.nanoTime() < end; rounds++) {
            List<JavaFileObject> sources = new ArrayList<>();
            for (int i = 0; i < CLASSES_PER_ROUND; i++) sources.add(source("Generated" + rounds + "_" + i, random));
            if (!javac.getTask(null, files, null, Arrays.asList("-g", "-proc:none"), null, sources).call())
                throw new AssertionError("round " + rounds + " did not compile");
        }
        System.out.println("compiled " + rounds);
        System.out.println("main_cpu_ns=" + ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime());
    }
}
