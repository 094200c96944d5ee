package gantry;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.apache.commons.cli.CommandLine;
import org.apache.commons.cli.Options;
import org.apache.commons.cli.PosixParser;
import org.apache.rocketmq.common.MixAll;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.srvutil.ServerUtil;
import org.apache.rocketmq.tools.command.MQAdminStartup;
import org.apache.rocketmq.tools.command.SubCommand;

/**
 * Runs mqadmin's own subcommands in this process, which saves starting a JVM for each. They take
 * the name server from a system property and print to System.out, so one runs at a time.
 */
final class Mqadmin extends MQAdminStartup {
    private Mqadmin() {}

    static synchronized List<SubCommand> subcommands() throws IllegalAccessException {
        // By reflection, because the list has another name in 5.x.
        Field field = Arrays.stream(MQAdminStartup.class.getDeclaredFields())
                .filter(candidate -> candidate.getType() == List.class).findAny().orElseThrow();
        List<?> commands = (List<?>) field.get(null);
        // Made anew, because some keep a client that they have shut down.
        commands.clear();
        initCommand();
        return commands.stream().map(SubCommand.class::cast).toList();
    }

    /** All that it prints, and the root cause if it fails. The line is split at blanks. */
    static String run(Site site, RPCHook hook, String line) throws Exception {
        return runUntil(site, hook, line, null);
    }

    /** For a subcommand that never ends: interrupts it once it has printed `last`. */
    static synchronized String runUntil(Site site, RPCHook hook, String line, String last)
            throws Exception {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        String[] words = (line + " -n " + site.nameServer).split(" ");
        SubCommand command = subcommands().stream()
                .filter(candidate -> candidate.commandName().equals(words[0]))
                .findAny().orElseThrow();
        System.setProperty(MixAll.NAMESRV_ADDR_PROPERTY, site.nameServer);
        FutureTask<Void> task = new FutureTask<>(() -> execute(command, words, hook), null);
        Thread thread = new Thread(task);
        PrintStream out = System.out;
        PrintStream err = System.err;
        System.setOut(new PrintStream(output, true, UTF_8));
        System.setErr(System.out);
        try {
            thread.start();
            if (last != null) {
                Expect.await(line + " prints " + last, () -> output.toString(UTF_8).contains(last));
                thread.interrupt();
            }
            task.get(Expect.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        } finally {
            System.setOut(out);
            System.setErr(err);
        }
        return output.toString(UTF_8);
    }

    @SuppressWarnings("deprecation") // The parser is the one that mqadmin uses.
    private static void execute(SubCommand command, String[] words, RPCHook hook) {
        Options options =
                command.buildCommandlineOptions(ServerUtil.buildCommandlineOptions(new Options()));
        try {
            CommandLine parsed =
                    new PosixParser().parse(options, Arrays.copyOfRange(words, 1, words.length));
            command.execute(parsed, options, hook);
        } catch (Exception failure) {
            Throwable cause = failure;
            while (cause.getCause() != null) {
                cause = cause.getCause();
            }
            if (!(cause instanceof InterruptedException)) {
                System.out.println("failed: " + cause);
            }
        }
    }
}
