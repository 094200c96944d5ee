package gantry;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;

/** Asks a name server for a route without a client, which would connect to the brokers in it. */
final class Routes {
    private static final int GET_ROUTEINFO_BY_TOPIC = 105;

    private Routes() {}

    /** The response's header and body, as text. */
    static String ask(Site site, String topic) throws IOException {
        byte[] header = ("{\"code\":" + GET_ROUTEINFO_BY_TOPIC + ",\"extFields\":{\"topic\":\""
                + topic + "\"}}").getBytes(UTF_8);
        try (Socket socket = new Socket("127.0.0.1", site.nameServerPort)) {
            socket.setSoTimeout((int) Expect.PATIENCE.toMillis());
            DataOutputStream out = new DataOutputStream(socket.getOutputStream());
            out.writeInt(Integer.BYTES + header.length);
            out.writeInt(header.length);
            out.write(header);
            DataInputStream in = new DataInputStream(socket.getInputStream());
            return new String(in.readNBytes(in.readInt()), UTF_8);
        }
    }
}
