import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/**
 * What the proxy does at the byte threshold: disconnect once, disconnect always, or stop reading.
 */
export type FaultMode = "once" | "always" | "stall";

/** A loopback TCP proxy that counts forwarded bytes and can disconnect or stall. */
export class FaultProxy {
  port = 0;
  /** The number of bytes received from both directions. */
  byteCount = 0;
  private targetPort = 0;
  private fault?: { threshold: number; mode: FaultMode };
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: this.targetPort, host: "127.0.0.1", noDelay: true });
    this.forwardData(client, upstream);
    this.forwardData(upstream, client);
  });

  static async start(port: number) {
    const proxy = new FaultProxy();
    proxy.targetPort = port;
    await once(proxy.server.listen(0, "127.0.0.1"), "listening");
    proxy.port = (proxy.server.address() as AddressInfo).port;
    return proxy;
  }

  get url() {
    return `http://127.0.0.1:${this.port}`;
  }

  injectFaultAfter(byteCount: number, mode: FaultMode) {
    this.fault = { threshold: this.byteCount + byteCount, mode };
    return this.fault.threshold;
  }

  clearFault() {
    this.fault = undefined;
    for (const socket of this.sockets) socket.destroy();
  }

  async stop() {
    this.clearFault();
    await new Promise((resolve) => this.server.close(resolve));
  }

  private forwardData(source: Socket, destination: Socket) {
    this.sockets.add(source);
    source.on("error", () => destination.destroy());
    source.on("close", () => this.sockets.delete(source) && destination.end());
    source.on("data", (chunk) => {
      this.byteCount += chunk.length;
      if (!this.fault || this.byteCount < this.fault.threshold) return destination.write(chunk);
      if (this.fault.mode === "stall") return source.pause();
      if (this.fault.mode === "once") this.fault = undefined;
      for (const socket of this.sockets) socket.destroy();
    });
  }
}
