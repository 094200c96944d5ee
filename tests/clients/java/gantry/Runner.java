package gantry;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Comparator;
import java.util.regex.Pattern;

/**
 * Runs the tests of one class, each on a site of its own, and prints a tally line for each.
 *
 * <p>Usage: Runner CLASS LABEL FILTER. FILTER is a regular expression, sought in LABEL/test.
 */
final class Runner {
    /** Marks a static method that takes a {@link Site}. */
    @Retention(RetentionPolicy.RUNTIME)
    @interface Test {}

    public static void main(String[] arguments) throws Exception {
        Method[] methods = Class.forName("gantry." + arguments[0]).getDeclaredMethods();
        Arrays.sort(methods, Comparator.comparing(Method::getName));
        Pattern filter = Pattern.compile(arguments[2]);
        Runtime.getRuntime().addShutdownHook(new Thread(Runner::killLeftovers));

        boolean allPassed = true;
        for (Method method : methods) {
            String name = arguments[1] + "/" + method.getName();
            if (method.isAnnotationPresent(Test.class) && filter.matcher(name).find()) {
                boolean passed = passes(method);
                System.out.println((passed ? "passed" : "failed") + " java " + name);
                allPassed &= passed;
            }
        }
        System.exit(allPassed ? 0 : 1);
    }

    private static boolean passes(Method test) throws Exception {
        try (Site site = new Site()) {
            try {
                test.invoke(null, site);
                return true;
            } catch (InvocationTargetException failure) {
                failure.getCause().printStackTrace();
                site.printLogs();
                return false;
            }
        }
    }

    private static void killLeftovers() {
        ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
    }
}
