import java.util.Scanner;

/**
 * An application with native code of its own, in libguest.so. Usage: {@code Guest LIBRARY}. Prints "ready", then obeys
 * lines of the form {@code COMMAND MILLISECONDS}, and answers each with "COMMAND=RESULT". The library is loaded at the
 * first.
 */
public class Guest {
    static native long run(String command, long millis);

    /** Called by the library. */
    static void up(long millis) { Shapes.burn(millis * 1_000_000); }

    public static void main(String[] args) {
        System.out.println("ready");
        for (Scanner lines = new Scanner(System.in); lines.hasNext(); ) {
            String command = lines.next();
            System.load(args[0]);
            System.out.println(command + "=" + run(command, lines.nextLong()));
        }
    }
}
