import java.util.Arrays;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

public class Squares {
    public static void main(String[] args) {
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf())) {
            int sum = spark.parallelize(Arrays.asList(args))
                .map(text -> Integer.parseInt(text) * Integer.parseInt(text))
                .reduce(Integer::sum);
            System.out.println("sum of squares: " + sum);
        }
    }
}
