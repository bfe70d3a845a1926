import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

public class Squares {
    public static void main(String[] args) throws Exception {
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf())) {
            int sum = spark.parallelize(Arrays.asList(args))
                .map(text -> Integer.parseInt(text) * Integer.parseInt(text))
                .reduce(Integer::sum);
            System.out.println("sum of squares: " + sum);
            String path = spark.getConf().get("spark.squares.read", "");
            if (!path.isEmpty()) {
                String there = spark.parallelize(Arrays.asList(path), 1)
                    .map(each -> Files.readString(Path.of(each)))
                    .first();
                System.out.println("read: " + Files.readString(Path.of(path)) + ", " + there);
            }
        }
    }
}
