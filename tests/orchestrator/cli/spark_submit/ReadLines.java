import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.util.*;
import org.apache.spark.SparkUserAppException;
import org.apache.spark.deploy.SparkSubmitArguments;
import scala.jdk.javaapi.CollectionConverters;

/** Reads each command line of a JSON file with Spark's launcher and then with its parser. */
public class ReadLines {
    public record Line(List<String> words, Map<String, String> env) {}

    public static void main(String[] args) throws Exception {
        var json = new ObjectMapper();
        var results = new ArrayList<Object>();
        for (Line line : json.readValue(new File(args[0]), Line[].class)) {
            try {
                results.add(describe(parse(line)));
            } catch (Exception error) {
                boolean isHelp = error instanceof SparkUserAppException it && it.exitCode() == 0;
                results.add(Map.of("action", isHelp ? "HELP" : "REFUSED"));
            }
        }
        json.writeValue(new File(args[1]), results);
    }

    @SuppressWarnings("unchecked")
    static SparkSubmitArguments parse(Line line) throws Exception {
        var launcher = Class.forName("org.apache.spark.launcher.SparkSubmitCommandBuilder");
        var constructor = launcher.getDeclaredConstructor(List.class);
        var build = launcher.getDeclaredMethod("buildSparkSubmitArgs");
        constructor.setAccessible(true);
        build.setAccessible(true);
        var words = (List<String>) build.invoke(constructor.newInstance(line.words()));
        var env = scala.collection.immutable.Map.from(CollectionConverters.asScala(line.env()));
        return new SparkSubmitArguments(CollectionConverters.asScala(words).toList(), env);
    }

    static Map<String, Object> describe(SparkSubmitArguments parsed) throws Exception {
        var result = new HashMap<String, Object>();
        for (var method : SparkSubmitArguments.class.getMethods())
            if (method.getParameterCount() == 0 && method.getReturnType() == String.class)
                result.put(method.getName(), method.invoke(parsed));
        result.put("action", parsed.action().toString());
        result.put("args", CollectionConverters.asJava(parsed.childArgs()));
        result.put("conf", CollectionConverters.asJava(parsed.sparkProperties()));
        return result;
    }
}
