import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A host for `runner serve`, with the three things that a model needs: tools, instructions and calls. JDK 17 or later. */
public class Host {
    static final String USAGE = """
        Usage: java Host.java URL tools                  list the skills as tools
               java Host.java URL instructions SKILL     load a skill's instructions
               java Host.java URL call TOOL [JSON | -]   call a tool; - reads its parameters from stdin
        The token is read from $RUNNER_TOKEN.""";
    static final String REVISION = "2026-07-28"; // of MCP; in this one a request needs no handshake or session

    final HttpClient client = HttpClient.newBuilder()
        .version(HttpClient.Version.HTTP_1_1).connectTimeout(Duration.ofSeconds(10)).build();
    final String url, token;

    Host(String url, String token) {
        this.url = url.replaceAll("/+$", "");
        this.token = token.strip();
        if (!this.token.matches("[ -~]+")) throw new Failure("Set RUNNER_TOKEN to a token of the server, in ASCII.");
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        try {
            String command = args.length > 1 ? args[1] + "/" + (args.length - 2) : "";
            if (!command.matches("tools/0|instructions/1|call/[12]")) throw new Failure(USAGE);
            var host = new Host(args[0], System.getenv().getOrDefault("RUNNER_TOKEN", ""));
            show(System.out, switch (args[1]) {
                case "tools" -> host.tools().stream().map(Json::write).collect(Collectors.joining("\n"));
                case "instructions" -> host.instructions(args[2]);
                default -> Json.write(host.call(args[2], parameters(args.length > 3 ? args[3] : "{}")));
            });
        } catch (Failure failure) {
            show(System.err, failure.getMessage());
            System.exit(1);
        }
    }

    /** What to offer a model. Each has a name, a description and a JSON Schema. */
    List<?> tools() throws InterruptedException {
        return ((List<?>) at(ask("tools/list", Map.of()), "tools")).stream()
            .map(tool -> only(tool, "name", "description", "inputSchema")).toList();
    }

    /** They are long, so a model gets them only for the skill that it picks. They come in pages. */
    String instructions(String skill) throws InterruptedException {
        var text = new StringBuilder();
        for (Object offset = 0; offset != null; ) {
            Object page = at(call("describe_skill", Map.of("skill", skill, "offset", offset)), "data");
            text.append(at(page, "instructions"));
            offset = at(page, "next_offset");
        }
        return text.toString();
    }

    /** Gives the result. A host with a model would hand it a failed one too, since that says what to do next. */
    Object call(String tool, Object parameters) throws InterruptedException {
        if (!tool.matches("[\\w-]+")) throw new Failure("That is no tool's name. `tools` lists them.");
        Object result = at(ask("tools/call", Map.of("name", tool, "arguments", parameters)), "structuredContent");
        if (!"success".equals(at(result, "status"))) throw failureIn(result);
        return result;
    }

    Object ask(String method, Map<String, Object> given) throws InterruptedException {
        var params = new LinkedHashMap<>(given);
        params.put("_meta", Map.of(
            "io.modelcontextprotocol/protocolVersion", REVISION, "io.modelcontextprotocol/clientCapabilities", Map.of()));
        String body = Json.write(Map.of("jsonrpc", "2.0", "id", 1, "method", method, "params", params));
        HttpResponse<String> response;
        try {
            var request = HttpRequest.newBuilder(URI.create(url + "/mcp")).headers(
                "Authorization", "Bearer " + token, "Content-Type", "application/json",
                "Accept", "application/json, text/event-stream", "MCP-Protocol-Version", REVISION, "Mcp-Method", method);
            if (given.get("name") instanceof String name) request.header("Mcp-Name", name);
            request.POST(HttpRequest.BodyPublishers.ofString(body));
            response = client.send(request.build(), HttpResponse.BodyHandlers.ofString(UTF_8));
        } catch (IllegalArgumentException error) {
            throw new Failure(url + " is not an address such as http://127.0.0.1:8080.");
        } catch (IOException error) {
            throw new Failure("No answer from " + url + ". Is `runner serve --port` running there?");
        }
        if (response.statusCode() == 401) throw new Failure("The server does not accept the token in RUNNER_TOKEN.");
        Object answer = answerIn(response);
        if (at(answer, "error", "message") instanceof String message) throw new Failure(message);
        if (at(answer, "result") == null) throw failureIn(answer); // the server refused before MCP began
        return at(answer, "result");
    }

    /** A slow call is answered as a stream of events, of which the last is the answer. */
    Object answerIn(HttpResponse<String> response) {
        String text = response.body();
        if (response.headers().firstValue("Content-Type").orElse("").startsWith("text/event-stream")) {
            text = text.lines().filter(line -> line.startsWith("data:")).reduce("data:", (a, b) -> b).substring(5);
        }
        try {
            return Json.read(text);
        } catch (Failure notJson) {
            throw new Failure(url + " gave HTTP " + response.statusCode() + " and no result.");
        }
    }

    static Failure failureIn(Object result) {
        if (!(at(result, "data", "code") instanceof String code)) return new Failure("The answer is not a runner's.");
        return new Failure(code + ": " + at(result, "data", "error") + "\n" + at(result, "data", "suggestion"));
    }

    static Object parameters(String argument) throws IOException {
        String text = argument.equals("-") ? new String(System.in.readAllBytes(), UTF_8) : argument;
        // What Java cannot decode, such as any accent in an argument under LANG=C, it replaces without a word.
        if (text.contains("\ufffd")) throw new Failure("The parameters are garbled. Give them as UTF-8 on stdin, with -.");
        if (Json.read(text.replaceFirst("^\ufeff", "")) instanceof Map<?, ?> object) return object;
        throw new Failure("The parameters must be a JSON object.");
    }

    /** A skill wrote some of this text, so what could steer a terminal is spelt out, as JSON would spell it. */
    static void show(PrintStream stream, String text) {
        String safe = Json.escaped(text.replace("\r\n", "\n"), "[\\p{Cc}\u2028-\u202e\u2066-\u2069&&[^\n\t]]");
        stream.writeBytes((safe.stripTrailing() + "\n").getBytes(UTF_8));
    }

    static Object at(Object value, String... keys) {
        for (String key : keys) value = value instanceof Map<?, ?> object ? object.get(key) : null;
        return value;
    }

    static Map<String, Object> only(Object object, String... keys) {
        var kept = new LinkedHashMap<String, Object>();
        for (String key : keys) kept.put(key, at(object, key));
        return kept;
    }
}

class Failure extends RuntimeException {
    Failure(String message) {
        super(message);
    }
}

/** The JDK has no JSON. In a program of your own, use a library in place of this class. */
class Json {
    static final Pattern LITERAL = Pattern.compile("true|false|null|-?(0|[1-9]\\d*)(\\.\\d+)?([eE][+-]?\\d{1,4})?");
    final String text;
    int position;

    Json(String text) {
        this.text = text;
    }

    static String write(Object value) {
        if (value instanceof Map<?, ?> object) {
            return object.entrySet().stream().map(each -> write(each.getKey()) + ": " + write(each.getValue()))
                .collect(Collectors.joining(", ", "{", "}"));
        }
        if (value instanceof List<?> list) return list.stream().map(Json::write).collect(Collectors.joining(", ", "[", "]"));
        if (!(value instanceof String string)) return String.valueOf(value);
        String quoted = string.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
        return '"' + escaped(quoted, "[\\p{Cc}\\p{Cs}]") + '"';
    }

    static String escaped(String text, String characters) {
        return Pattern.compile(characters).matcher(text).replaceAll(each -> "\\\\u%04x".formatted((int) each.group().charAt(0)));
    }

    static Object read(String text) {
        var json = new Json(text);
        Object value = json.value();
        json.require(json.skipSpace() == text.length());
        return value;
    }

    Object value() {
        if (take('"')) return string();
        if (take('[')) {
            var list = new ArrayList<>();
            while (!take(']')) {
                require(list.isEmpty() || take(','));
                list.add(value());
            }
            return list;
        }
        if (take('{')) {
            var object = new LinkedHashMap<String, Object>();
            while (!take('}')) {
                require((object.isEmpty() || take(',')) && take('"'));
                String key = string();
                require(!object.containsKey(key) && take(':'));
                object.put(key, value());
            }
            return object;
        }
        var literal = LITERAL.matcher(text).region(position, text.length());
        require(literal.lookingAt());
        position = literal.end();
        return switch (literal.group()) {
            case "null" -> null;
            case "true", "false" -> Boolean.valueOf(literal.group());
            default -> new BigDecimal(literal.group());
        };
    }

    /** After its opening quote. */
    String string() {
        var string = new StringBuilder();
        for (char c = next(); c != '"'; c = next()) string.append(c == '\\' ? unescaped(next()) : c);
        return string.toString();
    }

    char unescaped(char letter) {
        int known = "\"\\/bfnrt".indexOf(letter);
        if (known >= 0) return "\"\\/\b\f\n\r\t".charAt(known);
        String code = "" + letter + next() + next() + next() + next();
        require(code.matches("u\\p{XDigit}+"));
        return (char) Integer.parseInt(code.substring(1), 16);
    }

    char next() {
        require(position < text.length() && text.charAt(position) >= ' ');
        return text.charAt(position++);
    }

    boolean take(char wanted) {
        boolean isThere = skipSpace() < text.length() && text.charAt(position) == wanted;
        if (isThere) position++;
        return isThere;
    }

    int skipSpace() {
        while (position < text.length() && " \t\r\n".indexOf(text.charAt(position)) >= 0) position++;
        return position;
    }

    void require(boolean holds) {
        if (!holds) throw new Failure("That is not valid JSON, near character " + (position + 1) + ".");
    }
}
