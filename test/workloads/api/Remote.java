import cprof.Labels;
import cprof.Profiler;
import cprof.ProfilerException;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Paths;

/**
 * Calls the API as lines on standard input tell it to, with tabs between the words, and answers each with its number
 * and "ok RESULT" or "refused MESSAGE". Prints "ready" first.
 */
public class Remote {
    static String obey(String[] words) {
        switch (words[0]) {
            case "start": Profiler.start(words[1]); return "";
            case "resume": Profiler.resume(words[1]); return "";
            case "stop": return Profiler.stop();
            case "stopTo": Profiler.stop(Paths.get(words[1])); return "";
            case "dump": Profiler.dump(Paths.get(words[1]), words[2]); return "";
            case "dumpText": return Profiler.dumpText(words[1]);
            case "status": return Profiler.status();
            default:
                try (Labels job = Labels.set("job", words[1])) {
                    Tasks.burn(200);
                }
                return "";
        }
    }

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        int number = 0;
        for (String line; (line = input.readLine()) != null; number++) {
            try {
                System.out.println(number + " ok " + obey(line.split("\t", -1)).replace('\n', '\t') + "$");
            } catch (ProfilerException e) {
                System.out.println(number + " refused " + e.getMessage() + "$");
            }
        }
    }
}
