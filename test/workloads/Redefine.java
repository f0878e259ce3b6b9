import java.lang.instrument.Instrumentation;

/**
 * Runs Churn while its classes, Chain's and some of the JDK's are redefined again and again, which deoptimises them and
 * frees their old methods. Usage: {@code java -javaagent:redefine.jar Redefine SECONDS}.
 */
public class Redefine {
    static Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) { instrumentation = given; }

    static void daemon(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] args) throws Exception {
        daemon(() -> {
            for (long i = 0; ; i++) Chain.sink = Chain.step1(i);
        });
        daemon(() -> {
            try {
                for (; ; Thread.sleep(100)) instrumentation.retransformClasses(Chain.class, Churn.class, java.util.Arrays.class);
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
        });
        Churn.main(args);
    }
}
