import java.io.BufferedReader;
import java.io.InputStreamReader;

/**
 * Uses no CPU until it is told to. Prints "ready", then obeys lines on standard input: {@code split SECONDS} runs Split,
 * {@code load PATH} loads a library, {@code spin} calls into that library for ever, and any other line is echoed after
 * "echo ".
 */
public class Idle {
    static final BufferedReader input = new BufferedReader(new InputStreamReader(System.in));

    static native void spin();

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null; ) {
            String argument = line.substring(line.indexOf(' ') + 1);
            if (line.startsWith("split ")) Split.main(new String[] {argument});
            if (line.startsWith("load ")) System.load(argument);
            System.out.println("echo " + line);
            while (line.equals("spin")) spin();
        }
    }
}
