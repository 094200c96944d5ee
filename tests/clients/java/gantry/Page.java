package gantry;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The tables of docs/compatibility.md. Tests hold it to what the brokers do. */
final class Page {
    static final Path ROOT = Path.of(System.getProperty("gantry.root"));
    static final String NAME = "docs/compatibility.md";

    /** Something that a scenario notes on both brokers, and what each gives. */
    record Difference(String scenario, String note, String rocketmq, String gantry) {}

    /** A request code or a subcommand. */
    record Claim(String subject, String state, String test) {}

    private Page() {}

    static List<Difference> differences() throws IOException {
        return rows("Scenario").stream()
                .map(row -> new Difference(row[0], row[1], row[2], row[3])).toList();
    }

    static List<Claim> requests() throws IOException {
        return rows("Code").stream().map(row -> new Claim(row[0], row[2], row[3])).toList();
    }

    static List<Claim> subcommands() throws IOException {
        return rows("Subcommand").stream().map(row -> new Claim(row[0], row[1], row[2])).toList();
    }

    static List<Claim> claims() throws IOException {
        return Stream.concat(requests().stream(), subcommands().stream()).toList();
    }

    static List<String> unservedCodes() throws IOException {
        return rows("Codes").stream().flatMap(row -> Stream.of(row[0].split(", "))).toList();
    }

    /** Of every table whose first column has this heading, without their backquotes. */
    private static List<String[]> rows(String heading) throws IOException {
        List<String[]> rows = new ArrayList<>();
        for (String block : Files.readString(ROOT.resolve(NAME)).split("\n\n")) {
            if (block.startsWith("| " + heading + " |")) {
                block.lines().skip(2).map(Page::cells).forEach(rows::add);
            }
        }
        Expect.expect(!rows.isEmpty(), NAME + " has a table headed " + heading);
        return rows;
    }

    private static String[] cells(String line) {
        return Arrays.stream(line.substring(1).replace("`", "").split(Pattern.quote("|")))
                .map(String::strip).toArray(String[]::new);
    }
}
